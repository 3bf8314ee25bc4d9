"""Where the ledger and the downloads live."""

from collections.abc import Mapping
from pathlib import Path

ADMIN_TOKEN_FILE = "admin.token"


def home_of(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("COURIER_HOME") or "~/.courier").expanduser().resolve()
