"""`courier completion`"""

import click
from click.shell_completion import shell_complete

from courier.cli.common import Options, with_options


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@with_options
def completion(_options: Options, shell: str) -> None:
    """Print a shell's completion script.

    \b
    Examples:
      eval "$(courier completion bash)"    # in ~/.bashrc
      eval "$(courier completion zsh)"     # in ~/.zshrc, after compinit
      courier completion fish | source     # in config.fish
    """
    root = click.get_current_context().find_root().command
    shell_complete(root, {}, "courier", "_COURIER_COMPLETE", f"{shell}_source")
