"""What leaders and workers share: a session on stdio, with its inbox and outbox."""

from collections.abc import Awaitable, Callable

import anyio

from courier.post.desk import Desk
from courier.roles.holder import Duties
from courier.roles.supervisor import supervise
from courier.serving.stdio import Stdio


async def run_session(desk: Desk, stdio: Stdio, duties: Duties) -> None:
    """`duties` start once the session has joined the ledger."""
    office, presence = desk.office, desk.presence

    async def push() -> None:
        await stdio.initialized.wait()
        await desk.inbox.push(stdio.push)

    async def once_joined(name: str, duty: Callable[[], Awaitable[None]]) -> None:
        await presence.joined.wait()
        await supervise(office, name, duty)

    own: Duties = {
        "pushing": push,
        "records": desk.inbox.keep_records,
        "failures": desk.outbox.report_failures,
    }
    try:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(supervise, office, "presence", presence.run)
            for name, duty in {**own, **duties}.items():
                tasks.start_soon(once_joined, name, duty)
            # With an unusable ledger the handshake still goes ahead, so that `status` can say why.
            with anyio.move_on_after(office.timing.ledger_patience):
                await presence.joined.wait()
            await stdio.serve()
    finally:
        with anyio.CancelScope(shield=True):
            await desk.inbox.record()
            await presence.leave()
