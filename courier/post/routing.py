"""Which session a person's message goes to."""

from collections.abc import Sequence

from courier.model.addresses import LOCAL
from courier.model.sessions import Running
from courier.store import inbound, processes
from courier.store.ledger import Ledger


def candidates(running: Sequence[Running], account: str) -> list[Running]:
    return [
        one
        for one in running
        if one.candidate and one.responsive and (account == LOCAL or account in one.accounts)
    ]


def route_waiting(ledger: Ledger) -> None:
    """Gives the messages that have no session yet to the oldest living one."""
    unrouted = inbound.unrouted(ledger)
    running = processes.running(ledger) if unrouted else []
    for message in unrouted:
        if living := candidates(running, message.account):
            inbound.assign(ledger, message.id, living[0].session.id, living[0].process)
