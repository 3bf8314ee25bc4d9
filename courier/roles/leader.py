"""The leader: one agent's session, which also stands for holder and serves relays."""

from collections.abc import Callable

import anyio

from courier.model.controls import Permission
from courier.post import approvals
from courier.post.desk import Desk
from courier.roles.holder import holder_duties
from courier.roles.relays import Relays
from courier.roles.session import candidacy, mail_duties, run_session
from courier.serving.permissions import Permissions
from courier.serving.stdio import Stdio
from courier.toolsets.chat import leader_toolset
from courier.transports.desktop import Desktop


async def run(desk: Desk, stop: Callable[[], None]) -> None:
    office, ledger = desk.office, desk.ledger

    async def forward(request: Permission) -> None:
        await desk.presence.joined.wait()
        await ledger.insist(lambda: approvals.put_to_approvers(office, desk.session, request))

    async with anyio.create_task_group() as tasks:
        relays = Relays(office, desk.presence, tasks)
        stdio = Stdio(leader_toolset(desk, Desktop(), relays), stop)
        duties = {
            "candidacy": lambda: candidacy(desk, stdio),
            "relays": relays.reopen,
            **mail_duties(desk, stdio),
            **holder_duties(office),
        }
        if (telegram := office.settings.current.telegram) and telegram.approvers:
            permissions = Permissions(stdio, ledger.bell.process, forward)
            duties["verdicts"] = lambda: approvals.pass_on_verdicts(ledger, permissions.give)
        await run_session(desk, stdio, duties)
