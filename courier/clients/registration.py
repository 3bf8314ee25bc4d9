"""Finds and adds Courier's entry in each client's own settings."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from courier.model.errors import BadSettings
from courier.model.messages import Json

# By the name of its program.
CLIENTS = {"claude": "Claude Code", "codex": "Codex", "opencode": "OpenCode"}
NAME = "courier"
# OpenCode's JSON may hold both. A string is matched first, so that nothing inside it counts.
_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


@dataclass(frozen=True)
class Entry:
    name: str
    command: tuple[str, ...]
    env: Mapping[str, str]

    @property
    def is_chat(self) -> bool:
        """Whether it starts Courier as a leader with the `chat` toolset."""
        words = [piece for word in self.command for piece in word.split("=", 1)]
        toolset = words[words.index("--toolset") + 1 :][:1] if "--toolset" in words else ["chat"]
        return self.arguments is not None and toolset == ["chat"] and "--relay" not in words

    @property
    def arguments(self) -> tuple[str, ...] | None:
        """Those for Courier itself, if that is what it starts."""
        for at, word in enumerate(self.command):
            rest = self.command[at + 1 :]
            is_value = at > 0 and self.command[at - 1] in ("--directory", "--project", "--from")
            if Path(word).name == NAME and not is_value and (not rest or rest[0].startswith("-")):
                return rest
        return None


def installed() -> list[str]:
    return [program for program in CLIENTS if shutil.which(program)]


def registered(client: str) -> Entry | None:
    """The entry that starts a leader here, whatever it is called."""
    for table in _tables(client):
        for name, fields in table.items():
            with contextlib.suppress(TypeError, KeyError, AttributeError):
                command = fields["command"]
                words = [command, *fields.get("args", ())] if isinstance(command, str) else command
                entry = Entry(
                    name, tuple(words), fields.get("env") or fields.get("environment") or {}
                )
                if entry.is_chat:
                    return entry
    return None


def register(client: str, command: Sequence[str], env: Mapping[str, str]) -> None:
    if any(NAME in table for table in _tables(client)):  # `mcp add` might replace it unasked
        raise BadSettings(
            f"{CLIENTS[client]} has another server named `{NAME}`. Rename it, and run this again."
        )
    scope = ["--scope", "user"] if client == "claude" else []
    variables = [word for name, value in env.items() for word in ("--env", f"{name}={value}")]
    try:
        done = subprocess.run(
            [client, "mcp", "add", NAME, *scope, *variables, "--", *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
    except (OSError, subprocess.TimeoutExpired):
        raise BadSettings(f"`{client}` did not run. Install {CLIENTS[client]} first.") from None
    if done.returncode:
        raise BadSettings(f"`{client} mcp add` failed: {(done.stderr or done.stdout).strip()}")


def _tables(client: str) -> list[Json]:
    """The client's tables of servers, the one that wins first."""
    here = Path.cwd()
    if client == "claude":
        own = _read(Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home()) / ".claude.json")
        projects = own.get("projects", {})
        scopes = [projects.get(str(folder), {}) for folder in (here, *here.parents)]
        scopes += [_read(folder / ".mcp.json") for folder in (here, *here.parents)]
        return [scope.get("mcpServers", {}) for scope in (*scopes, own)]
    if client == "codex":
        folder = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
        return [_read(folder / "config.toml").get("mcp_servers", {})]
    names = ("opencode.json", "opencode.jsonc")
    return [_read(f / name).get("mcp", {}) for f in (here, _opencode_folder()) for name in names]


def _opencode_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "opencode"


def _read(path: Path) -> Json:
    with contextlib.suppress(OSError, ValueError):
        text = path.read_text("utf-8-sig")
        if path.stem == "opencode":
            text = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", text))
        found: Any = tomllib.loads(text) if path.suffix == ".toml" else json.loads(text)
        if isinstance(found, dict):
            return found
    return {}
