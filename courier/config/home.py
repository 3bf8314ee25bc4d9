"""Where the ledger and the downloads live."""

from collections.abc import Mapping
from pathlib import Path

HOME_VARIABLES = ("COURIER_HOME", "MCP_XMPP_STATE_DIR")
ADMIN_TOKEN_FILE = "admin.token"


def home_of(environ: Mapping[str, str]) -> Path:
    chosen = next(filter(None, map(environ.get, HOME_VARIABLES)), "~/.courier")
    return Path(chosen).expanduser().resolve()
