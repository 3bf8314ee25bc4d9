"""The worker: an agent's session whose only line is a relay to its leader."""

from collections.abc import Callable

from courier.model.relays import socket_path, worker_account
from courier.post.desk import Desk
from courier.post.lease import Lease
from courier.post.relays import RelayMail, adopt_queues
from courier.roles.holder import hold
from courier.roles.session import run_session
from courier.serving.stdio import CHANNEL, Stdio
from courier.toolsets.chat import worker_toolset
from courier.transports.desktop import Desktop
from courier.transports.relay.ends import WorkerEnd


async def work(desk: Desk, relay: str, stop: Callable[[], None]) -> None:
    office, ledger = desk.office, desk.ledger

    async def hold_relay() -> None:
        # Checked here and not at the start, so that `status` can tell: a host hides stderr.
        path = socket_path(office.settings.current.relay_folder, relay)
        account = worker_account(desk.session.id)
        await ledger.insist(lambda: adopt_queues(ledger, desk.session))
        while True:
            lease = await Lease.take(ledger, account)
            sorter = RelayMail(ledger, account, desk.session, relay)
            await hold(office, lease, WorkerEnd(path, office.timing), sorter, lambda: True)

    stdio = Stdio(worker_toolset(desk, Desktop()), [CHANNEL], stop)
    await run_session(desk, stdio, {"relay": hold_relay})
