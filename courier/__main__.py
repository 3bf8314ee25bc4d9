"""The entry point."""

import sys


def main() -> None:
    # The hook runs after every tool call, and loading click would triple its time.
    if sys.argv[1:] in (["hook"], ["hook", "--wait"]):
        from courier.hook import run

        sys.exit(run(wait="--wait" in sys.argv))
    from courier.cli import main as command

    command(prog_name="courier")


if __name__ == "__main__":
    main()
