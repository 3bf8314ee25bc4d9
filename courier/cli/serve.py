"""`courier` without a command: the processes that run until they are stopped."""

import gc
import os
import re
from functools import partial
from pathlib import Path

from courier.cli.common import Options
from courier.model.errors import BadRequest
from courier.model.relays import check_name
from courier.model.sessions import WORKER


def run_session(options: Options, name: str | None, toolset: str, relay: str | None) -> None:
    if relay is not None:
        check_name(relay)
        if name or toolset != "chat":
            raise BadRequest("A worker has its relay's name and tools. Give --relay alone.")
    elif name is not None and not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise BadRequest("--name takes up to 64 letters, digits, `.`, `-` and `_`, such as `api`.")
    gc.disable()  # collecting during the imports costs a fifth of the start, and frees nothing
    import anyio

    from courier.post.desk import Desk
    from courier.post.presence import Identity
    from courier.roles.leader import lead
    from courier.roles.lifetime import until_signalled
    from courier.roles.worker import work

    folder = os.fsencode(Path.cwd()).decode(errors="replace")
    office = options.open_office("info", files=relay is None)
    if relay is None:
        headless = name is None and os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "sdk-cli"
        identity = Identity(name or _name_of(folder), folder, toolset, headless)
        role = partial(lead, Desk(office, identity))
    else:
        role = partial(work, Desk(office, Identity(relay, folder, WORKER)), relay)
    gc.freeze()
    gc.enable()
    anyio.run(until_signalled, role, options.timing.exit)
    office.ledger.close()
    os._exit(0)  # without waiting for threads


def run_poller() -> None:
    gc.disable()  # until its imports are done
    from courier.roles import poller

    poller.run()


def _name_of(folder: str) -> str:
    """One word, so that it can be typed after an @."""
    return re.sub(r"[^\w.-]+", "-", Path(folder).name).strip(".-")[:64] or "agent"
