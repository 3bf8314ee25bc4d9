"""The hub's peak memory for 10 MiB notifications, from HTTP to a mail server with STARTTLS.

It reads /proc, so it needs Linux. The exit status is 1 if a figure misses its aim.
"""

import random
import re
import sys
import time
from pathlib import Path

from tests.support.bench import Bench
from tests.support.hub import Hub
from tests.support.notifications import (
    OPEN_PORT,
    attachment,
    notification,
    recipient,
    send_over_http,
    write_directory,
)
from tests.support.smtp import MailServer
from tests.support.waiting import eventually

AIM_MB = 300
ROUNDS = 10


def peak_mb(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6


def main() -> int:
    contents = [random.Random(seed).randbytes(5 * 2**20) for seed in (1, 2)]
    arguments = notification(attachments=[attachment(content) for content in contents])
    with Bench(real=True) as bench, MailServer(bench.root) as server:
        write_directory(bench, server.start().channel(), recipient("oncall"))
        with Hub(bench, env=OPEN_PORT | server.env) as hub:
            print(f"at start: {peak_mb(hub.pid):.0f} MB")
            for number in range(1, ROUNDS + 1):
                began = time.monotonic()
                send_over_http(hub, arguments)
                eventually(lambda: server.accepted, "the mail")
                seconds, peak = time.monotonic() - began, peak_mb(hub.pid)
                parts = server.accepted.pop().mail.iter_attachments()
                assert [part.get_payload(decode=True) for part in parts] == contents
                print(f"notification {number}: {seconds:.1f} s, peak {peak:.0f} MB (aim {AIM_MB})")
    return int(peak >= AIM_MB)


if __name__ == "__main__":
    sys.exit(main())
