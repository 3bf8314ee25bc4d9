"""This process's hold on one account."""

import contextlib
from dataclasses import dataclass

import anyio

from courier.model.errors import LeaseLost, LedgerUnavailable
from courier.store import leases
from courier.store.ledger import Ledger


@dataclass(frozen=True)
class Lease:
    ledger: Ledger
    account: str
    epoch: int

    @classmethod
    async def try_for(cls, ledger: Ledger, account: str) -> "Lease | None":
        current = leases.holder(ledger, account)
        if current and current.process != ledger.bell.process:
            return None
        epoch = await ledger.write(lambda: leases.acquire(ledger, account))
        return None if epoch is None else cls(ledger, account, epoch)

    @classmethod
    async def take(cls, ledger: Ledger, account: str) -> "Lease":
        """Waits until the account is free."""
        while (lease := await cls.try_for(ledger, account)) is None:
            await anyio.sleep(ledger.timing.probe)
        return lease

    def check(self) -> None:
        """Call before every ack and send: this process may have been suspended and replaced."""
        self.ledger.check_schema()
        if not leases.holds(self.ledger, self.account, self.epoch):
            raise LeaseLost(f"Another process holds {self.account} now.")

    async def release(self) -> None:
        with contextlib.suppress(LedgerUnavailable):
            await self.ledger.write(
                lambda: leases.release(self.ledger, self.account, self.epoch),
                any_schema=True,  # an outdated holder must make way for the newer one
            )
