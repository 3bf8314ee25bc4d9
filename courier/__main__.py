"""The entry point."""

import os
import sys


def main() -> None:
    # The hook runs after every tool call, and loading click would triple its time.
    if sys.argv[1:] in (["hook"], ["hook", "--wait"]):
        from courier.hook import run

        sys.exit(run(wait="--wait" in sys.argv))
    elif sys.argv[1:] == ["--telegram-poller"] and "COURIER_TELEGRAM_TOKEN" in os.environ:
        from courier.roles import poller  # it lives long, and has no use for click's memory

        poller.run()
    else:
        from courier.cli import main as command

        command(prog_name="courier")


if __name__ == "__main__":
    main()
