"""The leader: one agent's session, which also stands for holder and serves relays."""

from collections.abc import Callable

import anyio

from courier.post.desk import Desk
from courier.roles.holder import stand_for_telegram
from courier.roles.relays import Relays
from courier.roles.session import run_session
from courier.serving.stdio import CHANNEL, Stdio
from courier.toolsets.chat import leader_toolset
from courier.transports.desktop import Desktop


async def lead(desk: Desk, stop: Callable[[], None]) -> None:
    async def stand_as_candidate() -> None:
        await stdio.initialized.wait()  # a server that no host has taken up must get no messages
        await desk.presence.stand_as_candidate()

    async with anyio.create_task_group() as tasks:
        relays = Relays(desk.office, desk.presence, tasks)
        stdio = Stdio(leader_toolset(desk, Desktop(), relays), [CHANNEL], stop)
        duties = {
            "candidacy": stand_as_candidate,
            "telegram": lambda: stand_for_telegram(desk.office),
            "relays": relays.reopen,
        }
        await run_session(desk, stdio, duties)
