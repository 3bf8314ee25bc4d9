"""A session is a folder and a name. It outlives the processes that run it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Session:
    id: int
    name: str
    folder: str
    kind: str  # its toolset, or `worker`


@dataclass(frozen=True)
class Running:
    """A session, with the process that runs it now."""

    session: Session
    process: str
    pid: int
    responsive: bool  # false while it is suspended or wedged
    candidate: bool  # whether people's messages may be routed to it
    accounts: frozenset[str]
    trouble: tuple[str, ...]
