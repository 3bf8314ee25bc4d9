"""One session's outgoing messages: accepts them, and sees that the agent learns of a failure."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import replace

from courier.model.addresses import COURIER, LOCAL, Conversation
from courier.model.errors import BadRequest, LedgerUnavailable, Refused
from courier.model.limits import QUEUED_PER_CONVERSATION
from courier.model.messages import Json, Message, State
from courier.post.office import Office
from courier.post.presence import Presence
from courier.store import inbound, messages, outbound
from courier.store.doorbell import Topic
from courier.store.ledger import Ledger


def draft(
    to: Conversation, text: str, *, reply_to: Message | None = None, detail: Json | None = None
) -> Message:
    return Message(
        state=State.QUEUED,
        account=to.account,
        address=to.address,
        text=text,
        written=time.time(),
        ref=os.urandom(16).hex(),
        reply_to=reply_to.id if reply_to else None,
        detail=detail or {},
    )


def enqueue(ledger: Ledger, message: Message) -> int:
    if message.account == LOCAL:  # the ledger is its destination
        return messages.add(ledger, replace(message, state=State.SENT))
    if outbound.count(ledger, message.conversation) >= QUEUED_PER_CONVERSATION:
        raise BadRequest(
            f"The limit of 10,000 queued messages for {message.address} is reached. "
            "Call status to see why they wait."
        )
    return outbound.add(ledger, message)


def tell_agent(ledger: Ledger, session: int, text: str, about: int | None = None) -> None:
    notice = Message(
        state=State.WAITING,
        account=COURIER,
        address=LOCAL,
        sender=COURIER,
        text=text,
        written=time.time(),
        reply_to=about,
    )
    inbound.add(ledger, notice, session)


class Outbox:
    def __init__(self, office: Office, presence: Presence) -> None:
        self._ledger = office.ledger
        self._timing = office.timing
        self._presence = presence
        self._awaited: set[int] = set()

    async def accept(self, message: Message) -> int:
        """Commits a message of this session. Replying confirms the message replied to."""
        session = self._presence.session
        message = replace(message, session=session.id, sender=session.name)

        def change() -> int:
            if message.reply_to is not None:
                inbound.confirm(self._ledger, session.id, [message.reply_to])
            return enqueue(self._ledger, message)

        return await self._ledger.write(change)

    async def outcome(self, message_id: int) -> Message:
        """The message once it is sent, or as it is after a short wait. Raises if it failed."""
        deadline = time.monotonic() + self._timing.outcome
        with self._awaiting(message_id), self._ledger.bell.listen(Topic.OUTCOME) as rung:
            while True:
                message = messages.get(self._ledger, message_id)
                assert message is not None
                if message.state is State.FAILED:
                    with contextlib.suppress(LedgerUnavailable):  # then the agent is told twice
                        await self._ledger.write(
                            lambda: messages.mark_noticed(self._ledger, message_id)
                        )
                    raise Refused(_failure(message))
                if message.state is State.SENT or (left := deadline - time.monotonic()) <= 0:
                    return message
                await rung.wait(left)

    async def report_failures(self) -> None:
        """Tells the agent of each failure that no call is waiting for."""
        with self._ledger.bell.listen(Topic.OUTCOME) as rung:
            while True:
                if self._unreported():
                    await self._ledger.insist(self._report)
                await rung.wait(self._timing.look)

    def _unreported(self) -> list[Message]:
        failed = outbound.unnoticed_failures(self._ledger, self._presence.session.id)
        return [message for message in failed if message.id not in self._awaited]

    def _report(self) -> None:
        for message in self._unreported():
            messages.mark_noticed(self._ledger, message.id)
            text = f"{_failure(message)}\nIt began: {message.text[:200]}"
            tell_agent(self._ledger, self._presence.session.id, text, about=message.id)

    @contextlib.contextmanager
    def _awaiting(self, message_id: int) -> Iterator[None]:
        self._awaited.add(message_id)
        try:
            yield
        finally:
            self._awaited.discard(message_id)


def _failure(message: Message) -> str:
    extent = "only partly" if message.parts_sent else "not"
    return f"Message {message.id} to {message.address} was {extent} delivered. {message.error}"
