"""Takes in what a transport received: gates it, drops repeats, routes it and commits it."""

import logging
import time
from collections.abc import Sequence

from courier.log import log
from courier.model.addresses import Conversation, chat_of
from courier.model.errors import LeaseLost
from courier.model.messages import Message, State
from courier.model.sessions import Running
from courier.model.transport import Health, Incoming, Said
from courier.post import routing
from courier.post.lease import Lease
from courier.post.office import Office
from courier.post.outbox import draft
from courier.store import facts, inbound, leases, messages, outbound, processes
from courier.store.doorbell import Listener

_ALARM_REST = 24 * 3600


class Intake:
    def __init__(self, office: Office, lease: Lease) -> None:
        self._office = office
        self._ledger = office.ledger
        self._lease = lease
        self._health: Health | None = None
        self._health_changed = Listener()

    async def store(self, batch: Sequence[Incoming]) -> None:
        self._lease.check()
        if admitted := self._admitted(batch):
            await self._ledger.insist(lambda: self._commit(admitted))

    def report(self, health: Health) -> None:
        if health != self._health:
            level = logging.INFO if health.ok else logging.WARNING
            log.log(level, "health", account=self._lease.account, now=health.words)
            self._health = health
            self._health_changed.ring()

    async def publish_health(self) -> None:
        """Shares the transport's health with other processes, without making it wait."""
        while True:
            await self._health_changed.wait(self._office.timing.give_up)
            await self._ledger.insist(self._publish)

    def _publish(self) -> None:
        if (health := self._health) is None:
            return
        leases.set_health(self._ledger, self._lease.account, self._lease.epoch, health)
        account = self._office.account(self._lease.account)
        if health.alarm and account and account.default:
            key = f"alarm:{account.id}:{health.words}"
            if time.time() - float(facts.get(self._ledger, key) or 0) > _ALARM_REST:
                facts.put(self._ledger, key, str(time.time()))
                to = Conversation(account.id, account.default)
                outbound.add(self._ledger, draft(to, f"Courier is {health.words}"))

    def _admitted(self, batch: Sequence[Incoming]) -> list[Incoming]:
        if not batch:
            return []
        account = self._office.account(self._lease.account)
        if account is None:
            raise LeaseLost("The account has left the settings.")
        chats = self._office.allowed_chats(account)
        admitted = []
        for item in batch:
            if item.sender_id in account.senders and chat_of(item.address) in chats:
                admitted.append(item)
            else:
                log.info("ignored a stranger", user=item.sender_id, chat=item.address)
        return admitted

    def _commit(self, batch: Sequence[Incoming]) -> None:
        self._lease.check()
        routing.route_waiting(self._ledger)  # or new messages could overtake older ones
        living = routing.candidates(processes.running(self._ledger), self._lease.account)
        for said in batch:
            if not messages.has_seen(self._ledger, self._lease.account, said.ref):
                self._add(said, living[0] if living else None)

    def _add(self, said: Said, target: Running | None) -> None:
        answered = messages.by_ref(self._ledger, self._lease.account, said.reply_to)
        message = Message(
            state=State.WAITING,
            account=self._lease.account,
            address=said.address,
            text=said.text,
            sender=said.sender,
            written=said.written,
            ref=said.ref,
            reply_to=answered.id if answered else None,
            session=target.session.id if target else None,
            offered_to=target.process if target else None,
        )
        inbound.add(self._ledger, message)
