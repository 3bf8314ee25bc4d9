"""`courier hub`"""

import sys
from functools import partial

import click

from courier.cli.common import Options, with_options
from courier.cli.serve import importing, run_until_stopped
from courier.config.home import ADMIN_TOKEN_FILE

_EXIT_SECONDS = 4


@click.command()
@with_options
def hub(options: Options) -> None:
    """Serve rooms and the web console, and answer the phone while no agent runs.

    \b
    Example:
      COURIER_CONSOLE_PORT=8080 courier hub
    """
    with importing():
        from courier.roles.hub import Hub
        from courier.serving.http import url_of

    opened = Hub.open(options.open_office("info"))

    def announce() -> None:
        console = url_of(opened.ports["console"])
        # Anywhere but in a terminal, the output is probably kept in a log.
        if sys.stdout.isatty():
            console += f"/?token={opened.token}"
        else:
            console += f"/ (its token is in {opened.office.ledger.home / ADMIN_TOKEN_FILE})"
        click.echo(f"rooms    {url_of(opened.ports['rooms'])}/mcp\nconsole  {console}")

    run_until_stopped(opened.office, partial(opened.run, announce), _EXIT_SECONDS)
