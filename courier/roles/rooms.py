"""A session of the `rooms` toolset, which needs no hub."""

from collections.abc import Callable

from courier.post.desk import Desk
from courier.post.room_feed import RoomFeed
from courier.post.room_watch import RoomWatch
from courier.roles.session import run_session
from courier.serving.stdio import Stdio
from courier.toolsets.rooms import RoomTools


async def run(desk: Desk, stop: Callable[[], None]) -> None:
    watch, feed = RoomWatch(desk.ledger), RoomFeed(desk)
    stdio = Stdio(RoomTools(desk.ledger, watch, feed).toolset(), stop)

    async def push() -> None:
        await stdio.initialized.wait()
        await feed.push(stdio.push)

    await run_session(desk, stdio, {"rooms": watch.run, "pushing": push})
