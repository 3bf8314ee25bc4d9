"""The `chat` toolset: talk with a person."""

from pathlib import Path
from typing import Annotated

import anyio
from pydantic import Field

from courier.model.desktop import Notifier, Urgency
from courier.model.errors import BadRequest, LedgerUnavailable
from courier.model.limits import check_text
from courier.model.messages import Json, Message, State
from courier.post import addressing, status, uploads
from courier.post.inbox import Inbox
from courier.post.office import Office
from courier.post.outbox import Outbox, draft
from courier.post.presence import Presence
from courier.serving.tools import Result, Tool, Toolset

INSTRUCTIONS = """\
Courier links you to a person who is away from this terminal. Their messages arrive as channel \
events with an `id`. Your terminal output never reaches the sender: only these tools do.

Answer each message with send-message and `reply_to` set to its id. That also confirms that you \
have it. Before long work, answer briefly first, and report when it is done.

Every result has `unread`: how many messages you have not confirmed. Events can get lost, so when \
it is above 0, call read-messages. An entry with `pushed: true` was also sent as an event: if you \
saw it, do not act twice. `redelivered` means an earlier run of this session may have seen it: \
check what is already done first.

`queued` means stored and being retried: do not send it again. You are told if it fails."""

Seconds = Annotated[float, Field(ge=0)]


class Chat:
    def __init__(
        self, office: Office, presence: Presence, inbox: Inbox, outbox: Outbox, desktop: Notifier
    ) -> None:
        self._office = office
        self._presence = presence
        self._inbox = inbox
        self._outbox = outbox
        self._desktop = desktop

    def toolset(self) -> Toolset:
        handlers = (
            self.send_message,
            self.send_media,
            self.notify,
            self.read_messages,
            self.status,
        )
        tools = [Tool(handler, handler.__name__.replace("_", "-")) for handler in handlers]
        return Toolset(INSTRUCTIONS, tools, self._unread)

    async def send_message(
        self, text: str, to: str | None = None, reply_to: str | None = None
    ) -> Json:
        """Send Markdown text; long text is split. `to` is a chat id or `local`.
        Without it: where `reply_to` came from, else the default chat."""
        check_text(text)
        return await self._outcome(await self._outbox.accept(self._draft(text, to, reply_to)))

    async def send_media(
        self, path: str, to: str | None = None, caption: str = "", reply_to: str | None = None
    ) -> Json:
        """Send a file (up to 50 MB) as a photo, video, audio or document."""
        if caption.strip():
            check_text(caption)
        source = Path(path).expanduser()
        message = self._draft(caption, to, reply_to, {"file": source.name})
        home, folder = self._office.ledger.home, self._office.settings.current.folder
        if (copy := uploads.path_of(home, message)) is None or "\0" in path:
            raise BadRequest("`path` names no file. Give the path of the file to send.")
        try:
            await anyio.to_thread.run_sync(uploads.keep_copy, source, copy, home, folder)
            accepted = await self._outbox.accept(message)
        except BaseException:
            uploads.discard(home, message)
            raise
        return await self._outcome(accepted)

    async def notify(self, title: str, message: str = "", urgency: Urgency = "normal") -> Json:
        """Show a desktop notification on this machine."""
        check_text(title + message)
        await self._desktop.notify(title, message, urgency)
        return {"status": "sent"}

    async def read_messages(self, wait_seconds: Seconds = 0) -> Result:
        """Get and confirm unread messages, oldest first, waiting for one if asked."""
        page = await self._inbox.next_page(wait_seconds)
        data: Json = {
            "messages": [self._inbox.entry(message) for message in page],
            "unread": self._inbox.unread(but=page),
        }
        if fault := self._office.settings.fault:  # or an empty page would pass for silence
            data["problem"] = fault
        return Result(data, self._inbox.handing_over(page))

    async def status(self) -> Json:
        """Health of each transport, the sessions and the queues."""
        report = await status.report(self._office)
        if self._presence.joined.is_set():
            return {"session": self._presence.session.name} | report
        return report

    def _draft(
        self, text: str, to: str | None, reply_to: str | None, detail: Json | None = None
    ) -> Message:
        session = self._presence.session
        answered = addressing.own_message(self._office, session, reply_to) if reply_to else None
        conversation = addressing.resolve(self._office, to, answered)
        return draft(conversation, text, reply_to=answered, detail=detail)

    async def _outcome(self, message_id: int) -> Json:
        message = await self._outbox.outcome(message_id)
        result = {"id": str(message.id), "to": message.address, "status": message.state.value}
        if message.state is State.QUEUED and message.error:
            result["reason"] = message.error
        return result

    def _unread(self) -> Json:
        try:
            return {"unread": self._inbox.unread()}
        except LedgerUnavailable:  # `status` and `notify` work without a ledger
            return {"unread": 0}
