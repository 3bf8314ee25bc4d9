"""How another program can start this one."""

import sys
from pathlib import Path


def own_command() -> list[str]:
    script = Path(sys.executable).with_name("courier")
    return [str(script)] if script.exists() else [sys.executable, "-P", "-m", "courier"]
