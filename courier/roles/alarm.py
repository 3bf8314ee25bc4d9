"""Tells the person when the ledger has been unwritable for long. The outbox cannot: it is in it."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import anyio

from courier.config.settings import Settings
from courier.log import log
from courier.model.errors import TransportError
from courier.model.messages import new_key
from courier.model.timing import Timing
from courier.model.transport import Outgoing
from courier.post.office import Office


async def raise_alarms(office: Office) -> None:
    """Every process watches, since the holder may be the one that is stuck."""
    ledger, timing = office.ledger, office.timing
    while True:
        await anyio.sleep(timing.look)
        if ledger.stuck_for < timing.alarm or not office.settings.current.accounts:
            continue
        with _turn_to_tell(ledger.home) as mine:
            told = not mine
            while ledger.trouble:
                told = told or await _tell(office.settings.current, ledger.trouble, timing)
                await anyio.sleep(timing.look)


@contextlib.contextmanager
def _turn_to_tell(home: Path) -> Iterator[bool]:
    """One process tells. A lock on the folder needs neither the ledger nor free space."""
    folder = os.open(home, os.O_RDONLY)
    try:
        mine = False
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
            mine = True
        yield mine
    finally:
        os.close(folder)


async def _tell(settings: Settings, trouble: str, timing: Timing) -> bool:
    text = f"Courier can neither receive nor send. {trouble} What you write waits until then."
    outgoing = Outgoing(key=new_key(), text=text, literal=True)
    try:
        if settings.bot and settings.telegram and settings.telegram.default:
            from courier.transports.telegram.transport import Telegram

            telegram = Telegram(settings.bot, timing, {})
            try:
                await telegram.send(settings.telegram.default, telegram.split(outgoing)[0])
            finally:
                await telegram.close()
        elif settings.xmpp and settings.xmpp_login:
            from courier.transports.xmpp.connection import Connection
            from courier.transports.xmpp.stanzas import Part, children_of

            login = replace(settings.xmpp_login, resource="courier-alarm")
            connection = Connection(login, timing, lambda _: None)
            try:
                await connection.open()
                await connection.deliver(outgoing.key, children_of(Part(outgoing.key, text)))
            finally:
                await connection.drop()
    except TransportError as error:
        log.warning("cannot raise the alarm", reason=str(error))
        return False
    return True
