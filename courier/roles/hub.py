"""The hub: rooms and the console over HTTP, and a holder while no agent runs."""

import contextlib
import socket
from collections.abc import Callable
from dataclasses import dataclass

import anyio

from courier.config.hub import HubSettings, read_hub
from courier.console.api import console_app
from courier.console.token import admin_token
from courier.model.errors import BadSettings
from courier.post import rooms
from courier.post.office import Office
from courier.post.presence import Presence
from courier.post.room_watch import RoomWatch
from courier.roles.holder import holder_duties
from courier.roles.supervisor import attend
from courier.serving import http
from courier.serving.guard import host_guard, is_loopback
from courier.toolsets.rooms import RoomTools


@dataclass(frozen=True)
class Hub:
    office: Office
    settings: HubSettings
    token: str
    ports: dict[str, socket.socket]

    @classmethod
    def open(cls, office: Office) -> "Hub":
        """Takes the ports. A person starts the hub and sees its output, so any fault stops it."""
        if fault := office.settings.fault:
            raise BadSettings(fault)
        settings = read_hub(office.settings.current.variables)
        if not is_loopback(settings.host) and not settings.rooms_token:
            raise BadSettings(
                f"On {settings.host} other machines could reach the rooms. "
                "Set COURIER_ROOMS_TOKEN, or remove COURIER_HUB_HOST."
            )
        office.ledger.check_schema()
        ports = {
            "rooms": http.listen(settings.host, settings.rooms_port, "COURIER_ROOMS_PORT"),
            "console": http.listen(settings.host, settings.console_port, "COURIER_CONSOLE_PORT"),
        }
        return cls(office, settings, admin_token(office.ledger.home), ports)

    async def run(self, on_ready: Callable[[], None], _stop: Callable[[], None]) -> None:
        ledger = self.office.ledger
        presence, watch, ending = Presence(self.office, None), RoomWatch(ledger), anyio.Event()
        duties = {"rooms": watch.run, "purging": lambda: rooms.purge(ledger)}
        async with attend(
            presence, self.office, duties | dict(holder_duties(self.office))
        ) as tasks:
            tasks.start_soon(self._serve, watch, ending)
            try:
                on_ready()
                await anyio.sleep_forever()
            finally:
                watch.close()
                ending.set()

    async def _serve(self, watch: RoomWatch, ending: anyio.Event) -> None:
        tools = RoomTools(self.office.ledger, watch)
        rooms_app = http.mcp_app(
            tools.toolset(), self.settings.rooms_token, instructions=tools.instructions
        )
        with anyio.CancelScope(shield=True):  # open calls are answered before the end
            async with contextlib.AsyncExitStack() as stack:
                apps = {
                    "rooms": await stack.enter_async_context(rooms_app),
                    "console": console_app(self.office, watch, self.token),
                }
                servers = await stack.enter_async_context(anyio.create_task_group())
                for name, app in apps.items():
                    guarded = host_guard(app, self.settings.allowed_hosts)
                    servers.start_soon(http.serve, guarded, self.ports[name], ending)
