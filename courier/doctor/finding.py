"""What a check found."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    check: str
    status: Literal["ok", "off", "warning", "failed"]  # `off` is not set up, and need not be
    detail: str
    remedy: str | None = None
