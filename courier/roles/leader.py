"""The leader: one agent's session, which also stands for holder."""

from collections.abc import Callable

import anyio

from courier.post.inbox import Inbox
from courier.post.office import Office
from courier.post.outbox import Outbox
from courier.post.presence import Identity, Presence
from courier.roles.holder import stand_for_telegram
from courier.roles.supervisor import supervise
from courier.serving.stdio import CHANNEL, Stdio
from courier.toolsets.chat import Chat
from courier.transports.desktop import Desktop


async def lead(office: Office, identity: Identity, stop: Callable[[], None]) -> None:
    presence = Presence(office, identity)
    inbox, outbox = Inbox(office, presence), Outbox(office, presence)
    chat = Chat(office, presence, inbox, outbox, Desktop())
    stdio = Stdio(chat.toolset(), [CHANNEL], stop)

    async def push() -> None:
        await stdio.initialized.wait()
        await presence.stand_as_candidate()
        await inbox.push(stdio.push)

    async def hold_telegram() -> None:
        await presence.joined.wait()
        await stand_for_telegram(office)

    duties = {
        "presence": presence.run,
        "pushing": push,
        "records": inbox.keep_records,
        "failures": outbox.report_failures,
        "telegram": hold_telegram,
    }
    try:
        async with anyio.create_task_group() as tasks:
            for name, duty in duties.items():
                tasks.start_soon(supervise, office, name, duty)
            # With an unusable ledger the handshake still goes ahead, so that `status` can say why.
            with anyio.move_on_after(office.timing.ledger_patience):
                await presence.joined.wait()
            await stdio.serve()
    finally:
        with anyio.CancelScope(shield=True):
            await inbox.record()
            await presence.leave()
