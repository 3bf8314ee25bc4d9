"""Sorts what people send: gates it, drops repeats and routes it."""

from collections.abc import Sequence

from courier.log import log
from courier.model.addresses import chat_of
from courier.model.errors import LeaseLost
from courier.model.transport import Incoming, Said
from courier.post import routing
from courier.post.intake import received
from courier.post.office import Office
from courier.store import inbound, messages


class PeopleMail:
    def __init__(self, office: Office, account: str) -> None:
        self._office = office
        self._ledger = office.ledger
        self._account = account

    def admitted(self, batch: Sequence[Incoming]) -> Sequence[Incoming]:
        account = self._office.account(self._account)
        if account is None:
            raise LeaseLost("The account has left the settings.")
        chats = self._office.allowed_chats(account)
        admitted = []
        for item in batch:
            if not isinstance(item, Said):
                continue
            if item.sender_id in account.senders and chat_of(item.address) in chats:
                admitted.append(item)
            else:
                log.info("ignored a stranger", user=item.sender_id, chat=item.address)
        return admitted

    def file(self, batch: Sequence[Incoming]) -> None:
        for item in batch:
            if isinstance(item, Said) and not messages.has_seen(
                self._ledger, self._account, item.ref
            ):
                inbound.add(self._ledger, received(self._ledger, self._account, item), None)
        routing.route_waiting(self._ledger)
