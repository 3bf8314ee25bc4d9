import json
import sys
from pathlib import Path

import pytest

from courier import __version__
from courier.clients.claude import hooks
from tests.support.bench import REAL_COURIER
from tests.support.botapi import TOKEN

PLUGIN = Path(__file__).parents[2] / "plugin"


@pytest.fixture
def claude(bench):
    """Runs `courier claude`, and gives the arguments and the environment that `claude` got."""
    program = bench.folder("bin") / "claude"
    program.write_text(
        f"#!{sys.executable}\nimport json, os, sys\n"
        "print(json.dumps([sys.argv[1:], dict(os.environ)]))\nsys.exit(7)\n"
    )
    program.chmod(0o755)

    def run(*args):
        done = bench.run("claude", *args, env={"PATH": str(program.parent)})
        assert done.returncode == 7, done.stderr
        return json.loads(done.stdout)

    return run


def value(args, flag):
    assert args.count(flag) == 1
    return args[args.index(flag) + 1]


def test_claude_gets_the_server_the_channel_the_hooks_and_all_other_arguments(bench, claude):
    passed = ["-p", "- fix the tests", "--model=opus", "-c", "", "a 'b' $HOME"]
    args, _ = claude(*passed[:2], "--name", "api", *passed[2:])

    assert args[-len(passed) :] == passed
    (server,) = json.loads(value(args, "--mcp-config"))["mcpServers"].values()
    assert [server["command"], *server["args"]] == [*REAL_COURIER, "--name", "api"]
    assert value(args, "--dangerously-load-development-channels") == "server:courier"
    assert json.loads(value(args, "--settings"))["hooks"] == hooks(REAL_COURIER)
    tools = bench.leader().tools().keys() - {"send-media"}
    assert set(value(args, "--allowedTools").split(",")) == {f"mcp__courier__{t}" for t in tools}


def test_a_registered_server_is_replaced_and_no_secret_moves_into_argv(bench, claude):
    entries = {
        "rooms": {"command": "courier", "args": ["--toolset", "rooms"]},
        "phone": {
            "command": "uv",
            "args": ["run", "--directory", "/src/courier", "courier", "--log-level", "debug"],
            "env": {"COURIER_TELEGRAM_TOKEN": TOKEN},
        },
    }
    (bench.root / ".claude.json").write_text(json.dumps({"mcpServers": entries}))
    mine = {"hooks": [{"type": "command", "command": "true"}]}
    (own := bench.root / "own.json").write_text(
        json.dumps({"env": {"KEY": TOKEN}, "hooks": {"Stop": [mine]}})
    )

    args, env = claude(f"--settings={own}")

    servers = json.loads(value(args, "--mcp-config"))["mcpServers"]
    assert {name: one["args"] for name, one in servers.items()} == {
        "phone": ["--log-level", "debug"]
    }
    assert TOKEN not in " ".join(args) and env["COURIER_TELEGRAM_TOKEN"] == TOKEN
    merged = Path(value(args, "--settings"))
    assert merged.stat().st_mode & 0o077 == 0
    assert json.loads(merged.read_text())["hooks"]["Stop"] == [mine, *hooks(REAL_COURIER)["Stop"]]

    args, _ = claude("--relay", "tests")
    assert json.loads(value(args, "--mcp-config"))["mcpServers"]["phone"]["args"] == [
        "--relay",
        "tests",
    ]


@pytest.mark.parametrize(
    ("args", "words"),
    [((), "Install Claude Code"), (("--settings", '{"hooks": []}'), "--settings must be")],
)
def test_what_keeps_claude_from_starting_is_named(bench, args, words):
    done = bench.run("claude", *args, env={"PATH": str(bench.folder("empty"))})
    assert done.returncode and words in done.stderr and "Traceback" not in done.stderr


def test_the_plugin_has_the_hooks_and_the_version_of_the_code():
    assert json.loads((PLUGIN / "hooks/hooks.json").read_text()) == {"hooks": hooks(["courier"])}
    assert json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())["version"] == __version__
