"""Stands for holder of an account, and receives and sends for it while it holds."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

import anyio

from courier.config.settings import Settings
from courier.log import log
from courier.model.bot import Bot
from courier.model.errors import LeaseLost
from courier.model.timing import Timing
from courier.model.transport import Transport
from courier.post.drain import Drain
from courier.post.intake import Intake, Sorter
from courier.post.lease import Lease
from courier.post.office import Office
from courier.post.people import PeopleMail
from courier.roles.supervisor import supervise

Login = TypeVar("Login")


async def stand_for_telegram(office: Office) -> None:
    def find(settings: Settings) -> tuple[str, Bot] | None:
        return (settings.telegram.id, settings.bot) if settings.telegram and settings.bot else None

    def connect(bot: Bot, timing: Timing) -> Transport[Any]:
        from courier.transports.telegram.transport import Telegram  # a standby never needs it

        return Telegram(bot, timing)

    await stand_for(office, find, connect)


async def stand_for(
    office: Office,
    find: Callable[[Settings], tuple[str, Login] | None],
    connect: Callable[[Login, Timing], Transport[Any]],
) -> None:
    """`find` gives the account and its login, if the settings have them."""
    while True:
        wanted = find(office.settings.current)
        if wanted and (lease := await Lease.try_for(office.ledger, wanted[0])):
            await hold(
                office,
                lease,
                connect(wanted[1], office.timing),
                PeopleMail(office, lease.account),
                lambda wanted=wanted: find(office.settings.current) == wanted,  # type: ignore[misc]
            )
        else:
            await anyio.sleep(office.timing.probe)


async def hold(
    office: Office,
    lease: Lease,
    transport: Transport[Any],
    sorter: Sorter,
    still_wanted: Callable[[], bool],
) -> None:
    """Returns when the lease is lost or no longer wanted."""
    log.info("holding", account=lease.account, epoch=lease.epoch)
    drain = Drain(lease, transport)
    intake = Intake(office, lease, sorter, on_recovery=drain.retry_now)
    duties = {
        "receiving": lambda: transport.listen(intake),
        "sending": drain.run,
        "health": intake.publish_health,
    }
    try:
        async with anyio.create_task_group() as tasks:
            for name, duty in duties.items():
                tasks.start_soon(supervise, office, f"{lease.account} {name}", duty)
            with contextlib.suppress(LeaseLost):
                while still_wanted():
                    lease.check()
                    await anyio.sleep(office.timing.probe)
            tasks.cancel_scope.cancel()
    finally:
        log.info("no longer holding", account=lease.account)
        with anyio.CancelScope(shield=True):
            await transport.close()
            await lease.release()
