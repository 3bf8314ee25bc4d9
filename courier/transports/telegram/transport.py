"""Telegram as a transport."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import anyio

from courier.model.bot import Bot
from courier.model.errors import Rejected, TryLater
from courier.model.timing import Timing
from courier.model.transport import Outgoing, Receiver
from courier.transports.telegram import parts
from courier.transports.telegram.parts import Call
from courier.transports.telegram.updates import ref_of
from courier.transports.telegram.watchdog import Watchdog

if TYPE_CHECKING:
    from courier.transports.telegram.api import Api


class Telegram:
    def __init__(self, bot: Bot, timing: Timing) -> None:
        self._bot = bot
        self._timing = timing
        self._api: Api | None = None
        self._loading = anyio.Lock()

    async def listen(self, receiver: Receiver) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._connect)  # so that the first answer does not wait for it
            await Watchdog(self._bot, self._timing, receiver).run()

    def split(self, outgoing: Outgoing) -> list[Call]:
        return parts.plan(outgoing)

    async def send(self, address: str, part: Call) -> str | None:
        try:
            sent = await self._make(address, part)
        except Rejected:
            if part.file is None or part.method == "sendDocument":
                raise
            sent = await self._make(address, replace(part, method="sendDocument"))
        try:
            return ref_of(sent)
        except (KeyError, TypeError, ValueError):
            raise TryLater("The reply was not Telegram's. Check the network and proxy.") from None

    async def close(self) -> None:
        if self._api:
            await self._api.close()

    async def _make(self, address: str, call: Call) -> Any:
        api, deadline = await self._connect(), self._timing.send_deadline
        chat, _, topic = address.partition("/")
        # Topic 1 is General, which Telegram wants unnamed.
        where = {"chat_id": chat, "message_thread_id": None if topic in ("", "1") else int(topic)}
        if call.file is None:
            return await api.call(call.method, where | call.params, deadline)
        return await api.upload(
            call.method, where | call.params, call.file_field, call.file, deadline
        )

    async def _connect(self) -> "Api":
        if self._api is None:
            async with self._loading:
                self._api = self._api or await anyio.to_thread.run_sync(_load_api, self._bot)
        return self._api


def _load_api(bot: Bot) -> "Api":
    """The library takes a quarter of a second to import, so that is done late and in a thread."""
    from courier.transports.telegram.api import Api

    return Api(bot)
