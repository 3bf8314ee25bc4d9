"""What passes between a transport and the post."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar


@dataclass(frozen=True, kw_only=True)
class Said:
    """A message from outside."""

    ref: str | None  # unique within the account, so that a repeat can be dropped
    address: str
    sender_id: str
    sender: str
    text: str
    written: float
    reply_to: str | None = None  # a ref


@dataclass(frozen=True)
class Attendance:
    """A worker is at its relay, or has been away for a while."""

    here: bool


Incoming = Said | Attendance


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    key: str  # the same in every attempt
    text: str
    reply_to: str | None = None  # a ref
    file: Path | None = None  # then `text` is its caption


@dataclass(frozen=True)
class Health:
    ok: bool
    words: str
    alarm: bool = False  # sending still works, so the person can and should be told


class Receiver(Protocol):
    async def store(self, batch: Sequence[Incoming]) -> None:
        """Returns once the batch is committed. Only then may the source be told to forget it."""

    def report(self, health: Health) -> None: ...


Part = TypeVar("Part")


class Transport(Protocol[Part]):
    """Fails with `TryLater` or `Refused` and nothing else."""

    async def listen(self, receiver: Receiver) -> None:
        """Receives until it is cancelled."""

    def split(self, outgoing: Outgoing) -> Sequence[Part]:
        """Always the same parts for the same value, so that any holder can resume. Thread-safe."""

    async def send(self, address: str, part: Part) -> str | None:
        """Sends one part and gives its ref. It ends by a deadline, or when `listen` does."""

    async def close(self) -> None: ...
