"""The command line that starts Claude Code with Courier, for one run."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from courier.clients.registration import NAME, registered
from courier.config.program import own_command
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
    for event, groups in hooks(own_command()).items():
        settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
    settings.setdefault("enabledPlugins", {})[f"{NAME}@{NAME}"] = False  # a second copy
    return [
        "claude",
        *("--mcp-config", json.dumps({"mcpServers": {name: server}})),
        *("--dangerously-load-development-channels", f"server:{name}"),
        *("--allowedTools", ",".join(f"mcp__{name}__{tool}" for tool in ALLOWED_TOOLS)),
        # Last, since the options above would take a prompt for one more value.
        *("--settings", json.dumps(settings)),
        *rest,
    ]


def environment() -> dict[str, str]:
    """The variables of a registered server, which the hooks need as well."""
    known = registered("claude")
    return {name: os.path.expandvars(value) for name, value in known.env.items()} if known else {}


def _take_settings(passed: Sequence[str]) -> tuple[Json, list[str]]:
    """Claude Code keeps only the last --settings, so the user's own are merged with ours."""
    words = [
        p
        for word in passed
        for p in (word.split("=", 1) if word.startswith("--settings=") else [word])
    ]
    if "--settings" not in words[:-1]:
        return {}, words
    at = words.index("--settings")
    given = words[at + 1]
    try:
        settings = dict(
            json.loads(given if given.lstrip().startswith("{") else Path(given).read_bytes())
        )
    except (OSError, ValueError, TypeError):
        raise BadRequest("--settings must be a JSON object, or a file that holds one.") from None
    return settings, words[:at] + words[at + 2 :]
