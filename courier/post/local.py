"""Messages to an agent from this machine."""

import time

from courier.model.addresses import LOCAL
from courier.model.errors import BadRequest
from courier.model.limits import check_text
from courier.model.messages import Message, State
from courier.model.sessions import Running
from courier.post import routing
from courier.store import inbound, processes
from courier.store.ledger import Ledger


async def send(ledger: Ledger, text: str, name: str | None) -> tuple[int, str | None]:
    """The message's id, and the name of its session if one is running."""
    check_text(text)

    def change() -> tuple[int, str | None]:
        target = _target(ledger, name)
        message = Message(
            state=State.WAITING,
            account=LOCAL,
            address=LOCAL,
            sender=LOCAL,
            text=text,
            written=time.time(),
        )
        if target is None:
            return inbound.add(ledger, message, None), None
        return inbound.add(ledger, message, target.session.id), target.session.name

    return await ledger.write(change)


def _target(ledger: Ledger, name: str | None) -> Running | None:
    living = routing.candidates(processes.running(ledger), LOCAL)
    names = ", ".join(one.session.name for one in living) or "none"
    if name is not None:
        for one in living:
            if one.session.name.casefold() == name.removeprefix("@").casefold():
                return one
        raise BadRequest(f"There is no session {name}, so nothing was sent. Running: {names}.")
    if len(living) > 1:
        raise BadRequest(f"Nothing was sent. Choose a session with --session: {names}.")
    return living[0] if living else None
