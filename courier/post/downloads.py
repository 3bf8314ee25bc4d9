"""Fetches the files of an incoming message into the home, under safe names."""

import os
import re
import time
from pathlib import Path
from typing import Any

import anyio

from courier.log import log
from courier.model.errors import Refused, TryLater
from courier.model.messages import Message
from courier.model.timing import Timing
from courier.model.transport import Messenger, RemoteFile

_NAME_BYTES = 200


def folder_of(home: Path, message: Message) -> Path:
    return home / "files" / str(message.id)


def safe_name(number: int, original: str) -> str:
    """The number keeps an album's names apart, and any name from being hidden or an option."""
    base = re.split(r"[/\\]", original.rstrip("/\\"))[-1]
    harmless = "".join(c if c.isprintable() and c not in "`$\"';|&<>*?" else "_" for c in base)
    return f"{number}-{harmless.encode()[-_NAME_BYTES:].decode(errors='ignore') or 'file'}"


async def download(
    messenger: Messenger[Any], file: RemoteFile, target: Path, timing: Timing, since: float
) -> None:
    """Retries as the outbox does. Raises `Refused` when it is given up."""
    pauses = timing.retries()
    while not target.exists():  # an earlier holder may have finished it
        try:
            await anyio.to_thread.run_sync(_save, await messenger.fetch(file), target)
        except (TryLater, OSError) as delay:
            if time.time() - since > timing.give_up:
                raise Refused(f"Courier gave up after 24 hours. {delay}") from None
            log.warning("download delayed", reason=str(delay))
            await anyio.sleep(getattr(delay, "after", None) or next(pauses))


def _save(content: bytes, target: Path) -> None:
    target.parent.parent.mkdir(mode=0o700, exist_ok=True)
    target.parent.mkdir(mode=0o700, exist_ok=True)
    partial = target.with_name(f".{target.name}")
    with open(partial, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(target)
