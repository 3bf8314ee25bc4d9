"""The command line that starts Claude Code with Courier, for one run."""

import json
import os
import shlex
import zlib
from collections.abc import Sequence
from pathlib import Path

from courier.clients.registration import NAME, registered
from courier.config.home import home_of
from courier.config.program import own_command
from courier.config.saving import replace_privately
from courier.model.errors import BadRequest
from courier.model.messages import Json
from courier.model.sessions import LISTENS_VARIABLE

# Not send-media: it can carry any file off the machine.
ALLOWED_TOOLS = (
    "send-message", "read-messages", "notify", "status", "ask", "edit-message", "react",
    "search-history", "create-relay", "close-relay", "list-relays",
)  # fmt: skip
_TOLD = (
    "SessionStart", "UserPromptSubmit", "PostToolUse", "PostToolUseFailure", "PermissionRequest",
    "Notification", "Stop", "StopFailure",
)  # fmt: skip
# A prompt leaves a waiter too, since an interrupted turn ends without a Stop.
_WAITED_AFTER = ("SessionStart", "UserPromptSubmit", "Stop")
_WAITER_SECONDS = 7 * 24 * 3600


def hooks(courier: Sequence[str]) -> Json:
    tell = {"type": "command", "command": shlex.join([*courier, "hook"]), "timeout": 5}
    wait = tell | {"command": f"{tell['command']} --wait", "timeout": _WAITER_SECONDS}
    waiter = [wait | {"asyncRewake": True}]
    return {
        event: [{"hooks": [tell, *(waiter if event in _WAITED_AFTER else ())]}] for event in _TOLD
    }


def command_line(server_arguments: Sequence[str], passed: Sequence[str]) -> list[str]:
    # Under a registered server's own name, this entry takes its place instead of joining it.
    known = registered("claude")
    name = known.name if known else NAME
    inherited = (known.arguments or ()) if known and "--relay" not in server_arguments else ()
    program, *arguments = [*own_command(), *inherited, *server_arguments]
    # Claude Code passes its own environment on. A token must not move into argv, so of the
    # registered entry's variables `environment` gives the values instead.
    server = {"command": program, "args": arguments, "env": {LISTENS_VARIABLE: "1"}}
    settings, rest = _take_settings(passed)
    return [
        "claude",
        *("--mcp-config", json.dumps({"mcpServers": {name: server}})),
        *("--dangerously-load-development-channels", f"server:{name}"),
        *("--allowedTools", ",".join(f"mcp__{name}__{tool}" for tool in ALLOWED_TOOLS)),
        # Last, since the options above would take a prompt for one more value.
        *("--settings", _with_hooks(settings)),
        *rest,
    ]


def environment() -> dict[str, str]:
    """The variables of a registered server, which the hooks need as well."""
    known = registered("claude")
    return {name: os.path.expandvars(value) for name, value in known.env.items()} if known else {}


def _take_settings(passed: Sequence[str]) -> tuple[str, list[str]]:
    """Claude Code keeps only the last --settings, so the user's own must be merged with ours."""
    settings, rest, words = "{}", [], iter(passed)
    for word in words:
        if word == "--settings":
            settings = next(words, "")
        elif word.startswith("--settings="):
            settings = word.partition("=")[2]
        else:
            rest.append(word)
    return settings, rest


def _with_hooks(given: str) -> str:
    """JSON for JSON, and a file for a file, whose keys and tokens must not move into argv."""
    file = None if given.lstrip().startswith("{") else Path(given).absolute()
    try:
        settings = json.loads(file.read_bytes() if file else given)
        for event, groups in hooks(own_command()).items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        settings.setdefault("enabledPlugins", {})[f"{NAME}@{NAME}"] = False  # a second copy
    except (OSError, ValueError, TypeError, AttributeError):
        raise BadRequest(
            "--settings must be a JSON object of Claude Code's settings, or a file that holds one."
        ) from None
    if file is None:
        return json.dumps(settings)
    merged = home_of(os.environ) / f"claude-settings-{zlib.crc32(os.fsencode(file)):08x}.json"
    replace_privately(merged, json.dumps(settings))
    return str(merged)
