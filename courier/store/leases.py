"""Who holds each account. A lease lasts while its process exists and keeps renewing."""

from dataclasses import dataclass

from courier.model.transport import Health
from courier.store import processes
from courier.store.doorbell import Topic
from courier.store.ledger import Ledger


@dataclass(frozen=True)
class Holder:
    process: str
    pid: int
    health: Health

    @property
    def starting(self) -> bool:
        return self.health.words == "starting"


def holder(ledger: Ledger, account: str) -> Holder | None:
    row = ledger.one(
        """SELECT process, pid, renewed, healthy, health
        FROM leases JOIN processes ON processes.id = process WHERE account = ?""",
        account,
    )
    if row and processes.is_fresh(ledger, row["renewed"]) and ledger.bell.exists(row["process"]):
        return Holder(row["process"], row["pid"], Health(bool(row["healthy"]), row["health"]))
    return None


def acquire(ledger: Ledger, account: str) -> int | None:
    """The new epoch, unless another process holds the account."""
    if (current := holder(ledger, account)) and current.process != ledger.bell.process:
        return None
    epoch: int = 1 + (ledger.value("SELECT epoch FROM leases WHERE account = ?", account) or 0)
    ledger.run(
        "REPLACE INTO leases (account, process, epoch) VALUES (?, ?, ?)",
        *(account, ledger.bell.process, epoch),
    )
    return epoch


def holds(ledger: Ledger, account: str, epoch: int) -> bool:
    return bool(ledger.value("SELECT epoch = ? FROM leases WHERE account = ?", epoch, account))


def release(ledger: Ledger, account: str, epoch: int) -> None:
    ledger.run("UPDATE leases SET process = '' WHERE account = ? AND epoch = ?", account, epoch)


def set_health(ledger: Ledger, account: str, epoch: int, health: Health) -> None:
    ledger.run(
        "UPDATE leases SET healthy = ?, health = ? WHERE account = ? AND epoch = ?",
        *(health.ok, health.words, account, epoch),
    )


def ring_holder(ledger: Ledger, account: str, topic: Topic) -> None:
    if process := ledger.value("SELECT process FROM leases WHERE account = ?", account):
        ledger.ring(process, topic)
