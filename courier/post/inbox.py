"""One session's messages. A push is not a delivery: each stays unread until the agent confirms."""

import contextlib
import json
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence

from courier.model.messages import Json, Message, State, timestamp
from courier.post.office import Office
from courier.post.presence import Presence
from courier.store import inbound
from courier.store.doorbell import Listener, Topic

PAGE_CHARACTERS = 8000  # Codex cuts a result near 12,000
_BATCH = 100

Event = tuple[str, dict[str, str]]  # content and meta


class Inbox:
    def __init__(self, office: Office, presence: Presence) -> None:
        self._ledger = office.ledger
        self._timing = office.timing
        self._presence = presence
        self._readers = 0
        self._questions: set[int] = set()  # those whose answer a call is waiting for
        # What the agent has, but the ledger does not know yet. It may be locked for long.
        self._pushed: set[int] = set()
        self._handed: set[int] = set()
        self._confirmed: set[int] = set()
        self._unrecorded = Listener()

    def unread(self, but: Sequence[Message] = ()) -> int:
        gone = self._handed | {message.id for message in but}
        return inbound.count_unconfirmed(self._ledger, self._presence.session.id, gone)

    def unread_ids(self) -> set[int]:
        return inbound.unconfirmed_ids(self._ledger, self._presence.session.id) - self._spoken_for()

    async def next_page(self, wait_seconds: float) -> list[Message]:
        """The oldest unconfirmed messages. Nothing is pushed while a call waits here."""
        deadline = time.monotonic() + wait_seconds
        self._readers += 1
        try:
            with self._ledger.bell.listen(Topic.INBOX) as rung:
                while not (page := self._page()) and (left := deadline - time.monotonic()) > 0:
                    await rung.wait(min(left, self._timing.look))
                return page
        finally:
            self._readers -= 1
            self._ledger.bell.ring(self._ledger.bell.process, Topic.INBOX)

    @contextlib.contextmanager
    def handing_over(self, page: Sequence[Message]) -> Iterator[None]:
        """Surrounds the writing of a result. Confirming any earlier could lose the messages."""
        ids = {message.id for message in page}
        self._handed |= ids
        try:
            yield
        except BaseException:
            self._handed -= ids
            raise
        self._confirmed |= ids
        self._unrecorded.ring()

    @contextlib.contextmanager
    def expecting_answer(self, question: int) -> Iterator[None]:
        """Meanwhile the answer is neither pushed nor read: it is the waiting call's."""
        self._questions.add(question)
        try:
            yield
        finally:
            self._questions.remove(question)
            self._ledger.bell.ring(self._ledger.bell.process, Topic.INBOX)

    def entry(self, message: Message) -> Json:
        """A message as `read-messages` shows it."""
        pushed = message.state is State.PUSHED or message.id in self._pushed
        return {**self._meta(message), "text": message.text, "pushed": pushed}

    async def push(self, show: Callable[[Sequence[Event]], Awaitable[None]]) -> None:
        """Pushes each new message once."""
        with self._ledger.bell.listen(Topic.INBOX) as rung:
            while True:
                while not self._readers and (batch := self._unpushed()):
                    self._pushed |= {message.id for message in batch}
                    self._unrecorded.ring()
                    await show([(message.text, self._meta(message)) for message in batch])
                await rung.wait(self._timing.look)

    async def keep_records(self) -> None:
        while True:
            await self.record()
            await self._unrecorded.wait(self._timing.look)

    async def record(self) -> None:
        """Tells the ledger what was pushed and confirmed."""
        pushed, confirmed = set(self._pushed), set(self._confirmed)
        if not pushed and not confirmed:
            return

        def change() -> None:
            inbound.mark_pushed(self._ledger, self._presence.session.id, pushed)
            inbound.confirm(self._ledger, self._presence.session.id, confirmed)

        await self._ledger.insist(change, durable=bool(confirmed))
        self._pushed -= pushed
        self._confirmed -= confirmed
        self._handed -= confirmed

    def _spoken_for(self) -> set[int]:
        session = self._presence.session.id
        answers = (inbound.answer_to(self._ledger, session, asked) for asked in self._questions)
        return self._handed | {answer.id for answer in answers if answer}

    def _unpushed(self) -> list[Message]:
        shown = self._pushed | self._spoken_for()
        return inbound.waiting(self._ledger, self._presence.session.id, shown, _BATCH)

    def _page(self) -> list[Message]:
        page: list[Message] = []
        size = 0
        session = self._presence.session.id
        for message in inbound.unconfirmed(self._ledger, session, self._spoken_for(), _BATCH):
            size += len(json.dumps(self.entry(message), ensure_ascii=False))
            if page and size > PAGE_CHARACTERS:
                break
            page.append(message)
        return page

    def _meta(self, message: Message) -> dict[str, str]:
        meta = {
            "id": str(message.id),
            "from": message.address,
            "sender": message.sender,
            "ts": timestamp(message.written),
        }
        if message.reply_to is not None:
            meta["reply_to"] = str(message.reply_to)
        for name in ("quote", "edit_of", "forwarded_from", "late"):
            if name in message.detail:
                meta[name] = str(message.detail[name])
        if files := message.detail.get("files"):
            meta["files"] = json.dumps(files, ensure_ascii=False)
        if message.offered_to not in (None, self._ledger.bell.process):
            meta["redelivered"] = "true"
        return meta
