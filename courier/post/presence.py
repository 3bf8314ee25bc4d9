"""Keeps this process known to the others, as a session unless it is the hub."""

import contextlib
import time
from dataclasses import dataclass

import anyio

from courier.model.errors import LedgerUnavailable
from courier.model.sessions import WORKER, Activity, Session
from courier.post import rounds, routing
from courier.post.office import Office
from courier.store import inbound, leases, processes, sessions
from courier.store.doorbell import Topic


@dataclass(frozen=True)
class Identity:
    name: str
    folder: str
    kind: str
    headless: bool = False  # a one-off run, which nobody means to write to
    listens: bool = False  # its host is known to pass messages on


class Presence:
    def __init__(self, office: Office, identity: Identity | None) -> None:
        self._office = office
        self._identity = identity
        self._session: Session | None = None
        self._candidate = False
        self._active = time.time()
        self.joined = anyio.Event()

    @property
    def session(self) -> Session:
        if self._session is None:
            raise LedgerUnavailable(
                self._office.ledger.trouble
                or "Courier has not opened its ledger yet. Call status to see why."
            )
        return self._session

    def note_activity(self) -> None:
        self._active = time.time()

    async def stand_as_candidate(self) -> None:
        """From now on people's messages may come here."""
        if not self._candidate and self._identity and self._identity.kind != WORKER:
            self._candidate = True
            await self._announce()

    async def set_activity(self, activity: Activity | None) -> None:
        """It is only shown, so it is not worth an error."""
        ledger = self._office.ledger

        def change() -> None:
            processes.set_activity(ledger, ledger.bell.process, activity)
            for account in self._office.settings.current.accounts:
                leases.ring_holder(ledger, account.id, Topic.ACTIVITY)

        with contextlib.suppress(LedgerUnavailable):
            await ledger.write(change)

    async def run(self) -> None:
        while True:
            self._session = await self._office.ledger.insist(self._renew_or_join)
            self.joined.set()
            await anyio.sleep(self._office.timing.renew)

    async def leave(self) -> None:
        ledger = self._office.ledger
        ledger.bell.close()  # this alone tells the others, should the write fail
        with contextlib.suppress(LedgerUnavailable):
            await ledger.write(lambda: processes.leave(ledger))

    async def _announce(self) -> None:
        with contextlib.suppress(LedgerUnavailable):  # then the next renewal does it
            self._session = await self._office.ledger.write(self._renew_or_join)

    def _renew_or_join(self) -> Session | None:
        ledger, session = self._office.ledger, self._session
        ledger.bell.install()
        if not processes.is_registered(ledger):
            processes.register(ledger)
            if who := self._identity:
                session = processes.take_session(ledger, who.name, who.folder, who.kind)
                if who.listens:
                    processes.mark_listening(ledger)
                rounds.give_back_orphans(ledger, session)
                inbound.push_again(ledger, session.id)
                ledger.ring(ledger.bell.process, Topic.INBOX)
        processes.renew(ledger, candidate=self._candidate, trouble=self._office.trouble.values())
        if session:
            accounts = (account.id for account in self._office.settings.current.accounts)
            sessions.touch(ledger, session, accounts, self._active)
        if self._candidate:
            routing.route_waiting(ledger)
        return session
