"""`courier setup`"""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from courier.cli.common import Options, harmless, with_options
from courier.model.errors import BadRequest, BadSettings

if TYPE_CHECKING:
    from courier.model.bot import Bot
    from courier.post.office import Office

_CLIENTS = ("claude", "codex", "opencode")


@click.command()
@click.option("--chat-id", type=int, metavar="ID", help="Your user id. Then no code is needed.")
@click.option(
    "--register",
    "clients",
    type=click.Choice([*_CLIENTS, "none"], case_sensitive=False),
    multiple=True,
    help="Register with this client, and ask about none. May be repeated.",
)
@with_options
def setup(options: Options, chat_id: int | None, clients: tuple[str, ...]) -> None:
    """Connect a Telegram bot, pair it with your chat, and register Courier with your clients.

    The token is asked for. With no terminal it comes from stdin, else from
    COURIER_TELEGRAM_TOKEN, else from the present settings.

    \b
    Examples:
      courier setup
      courier setup --chat-id 123456789 --register codex < token.txt
    """
    from courier.config.folder import ENV_FILE, TOKEN
    from courier.config.home import home_of
    from courier.config.saving import set_variables
    from courier.config.settings import load
    from courier.config.telegram import CHAT_ID
    from courier.roles.setup import Setup

    folder = options.config or home_of(os.environ)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    bot = _choose_bot(folder)

    async def connect(office: "Office") -> str:
        steps = Setup(office, bot)
        username = await steps.username()
        _done(f"The token works. The bot is @{username}.")
        chat = str(chat_id)
        if chat_id is None:
            chat, name = await steps.pair(lambda code: _show_link(username, code))
            _done(f"Paired with {harmless(name)} ({chat}).")
        set_variables(folder / ENV_FILE, {TOKEN: bot.token, CHAT_ID: chat})
        _done(f"Saved in {folder / ENV_FILE}.")
        await steps.greet(chat)
        _done("Sent a greeting.")
        return chat

    chat = replace(options, config=folder).run(connect)
    account = load(folder, folder, {}).telegram
    if account and chat not in account.senders:
        _warn(f"{chat} may not write yet. List your user id under allowed-senders in courier.yaml.")
    for name, saved in ((TOKEN, bot.token), (CHAT_ID, chat)):
        if os.environ.get(name, saved) not in ("", saved):
            _warn(f"{name} in the environment overrides what was saved. Unset it.")
    _register(options, clients)
    flag = f" --config {options.config}" if options.config else ""
    click.echo(f"\nNext, in a project's folder: {click.style('courier claude' + flag, bold=True)}")


def _choose_bot(folder: Path) -> "Bot":
    from courier.config.folder import TOKEN
    from courier.config.settings import load
    from courier.config.telegram import TOKEN_SHAPE
    from courier.config.variables import Variables

    file = folder / ".env-courier"
    present = Variables(file if file.exists() else None, os.environ).get(TOKEN)
    if sys.stdin.isatty():
        click.echo("Make a bot: send /newbot to https://t.me/BotFather, and copy its token.")
        hint = "Enter keeps the present one" if present else "not shown"
        typed = click.prompt(
            f"Token ({hint})", "" if present else None, hide_input=True, show_default=False
        )
    else:
        typed = sys.stdin.readline(1000)
    token = typed.strip("\ufeff \t\r\n\"'") or present
    if not token or not TOKEN_SHAPE.fullmatch(token):
        raise BadRequest("That is no bot token. Copy the whole of it from @BotFather.")
    # The chat id is about to be replaced, so a wrong one must not stop the set-up.
    bot = load(folder, folder, os.environ | {TOKEN: token, "COURIER_TELEGRAM_CHAT_ID": "1"}).bot
    assert bot is not None
    return replace(bot, token_source="the token that was given")


def _show_link(username: str, code: str) -> None:
    import segno

    link = f"https://t.me/{username}?start={code}"
    click.echo(f"\nOpen this link on your phone, or scan it, and press Start:\n\n  {link}\n")
    segno.make(link, error="l").terminal(compact=True, border=2)
    click.echo(f"\nOr send the bot this code: {code}\nWaiting for up to 5 minutes…")


def _register(options: Options, chosen: tuple[str, ...]) -> None:
    from courier.clients import registration
    from courier.config.home import home_of
    from courier.config.program import own_command

    command = [*own_command(), *(["--config", str(options.config)] if options.config else [])]
    home = home_of(os.environ)
    env = {} if home == home_of({}) else {"COURIER_HOME": str(home)}
    asking = not chosen and sys.stdin.isatty()
    faults = []
    for client in registration.installed() if asking else [c for c in chosen if c != "none"]:
        name = registration.CLIENTS[client]
        if registration.registered(client):
            _done(f"{name} has Courier already.")
        elif not asking or click.confirm(f"Register Courier with {name}, for every project?"):
            try:
                registration.register(client, command, env)
                _done(f"Registered with {name}.")
            except BadSettings as fault:
                faults.append(str(fault))
    if faults:
        raise BadSettings("\n".join(faults))


def _done(words: str) -> None:
    click.echo(f"{click.style('✓', fg='green')} {words}")


def _warn(words: str) -> None:
    click.echo(f"{click.style('!', fg='yellow')} {words}")
