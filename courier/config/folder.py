"""Chooses the one folder that settings come from. A cloned project must not be able to."""

import contextlib
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from courier.config.files import read_env
from courier.model.errors import BadSettings

ENV_FILE = ".env-courier"
YAML_FILE = "courier.yaml"
FILES = (ENV_FILE, YAML_FILE)
DIRECTORY = "config"
TOKEN = "COURIER_TELEGRAM_TOKEN"


@dataclass(frozen=True)
class Choice:
    folder: Path
    files: tuple[str, ...]  # those to read there
    notes: tuple[str, ...] = ()


def choose(config: Path | None, home: Path, cwd: Path, environ: Mapping[str, str]) -> Choice:
    if config is not None:
        if not config.is_dir():
            raise BadSettings(f"--config {config} is not a folder. Name the one with {ENV_FILE}.")
        return Choice(config, _present(config))
    local = _present(cwd) if cwd != home else ()
    if at_home := _present(home):
        return Choice(home, at_home, _ignored(cwd, local, f"the settings in {home} come first"))
    tracked = tuple(name for name in local if _is_tracked(cwd / name))
    notes = _ignored(cwd, tracked, "git tracks it")
    own = tuple(name for name in local if name not in tracked)
    if ENV_FILE in own and not environ.get(TOKEN) and _has_token(cwd / ENV_FILE):
        return Choice(cwd, own, notes)
    reason = f"the token does not come from this folder's own {ENV_FILE}"
    return Choice(home, (), notes + _ignored(cwd, own, reason))


def _present(folder: Path) -> tuple[str, ...]:
    return tuple(name for name in FILES if (folder / name).exists())


def _ignored(folder: Path, names: tuple[str, ...], reason: str) -> tuple[str, ...]:
    return tuple(
        f"{folder / name} is ignored, because {reason}. To use it, start with `--config .`."
        for name in names
    )


def _has_token(path: Path) -> bool:
    return bool(read_env(path).get(TOKEN))


def _is_tracked(path: Path) -> bool:
    """Inside a repository, only git's own "no" clears a file."""
    if not any((folder / ".git").exists() for folder in path.parents):
        return False
    listing = ["git", "-c", "core.fsmonitor=", "ls-files", "--error-unmatch"]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        answer = subprocess.run(
            [*listing, f":(icase){path.name}"],
            cwd=path.parent,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=3,
        )
        return answer.returncode != 1
    return True
