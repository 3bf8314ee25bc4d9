"""Waiting for a condition instead of for a time."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 30.0  # seconds; only a failing test waits this long
JITTER = float(os.environ.get("COURIER_TEST_JITTER", 0))  # the longest random delay


def eventually(look: Callable[[], T], what: str = "", seconds: float = PATIENCE) -> T:
    """Calls `look` until it gives something true, and returns that."""
    give_up = time.monotonic() + seconds
    pause = 0.005
    while True:
        if found := look():
            return found
        if time.monotonic() > give_up:
            raise AssertionError(f"waited {seconds:g} s in vain for {what or 'a condition'}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.1)
