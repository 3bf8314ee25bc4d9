"""Answers on a messenger that has no buttons, and whose apps often cannot reply to a message."""

import time
from dataclasses import replace

from courier.model.addresses import Conversation
from courier.model.messages import Message
from courier.model.transport import Pressed, Said
from courier.store import messages, prompts
from courier.store.ledger import Ledger
from courier.store.prompts import Purpose


def understand(ledger: Ledger, account: str, said: Said) -> Said | Pressed:
    """A number picks from the newest open list. Other words answer the newest open question."""
    if said.ref is None or said.text.lstrip().startswith(("/", "@")):
        return said
    shown = _open_prompts(ledger, Conversation(account, said.address))
    if named := messages.by_ref(ledger, account, said.reply_to):
        shown = [prompt for prompt in shown if prompt.id == named.id]
    if listing := next((prompt for prompt in shown if prompt.detail.get("choices")), None):
        typed = said.text.strip().rstrip(".)").casefold()
        labels = [label.casefold() for label in listing.detail["choices"]]
        for options in ([str(number + 1) for number in range(len(labels))], labels):
            if typed in options:
                return Pressed(
                    ref=said.ref,
                    address=said.address,
                    sender_id=said.sender_id,
                    sender=said.sender,
                    key=str(listing.ref),
                    choice=options.index(typed),
                )
    for prompt in shown:
        if prompt.detail.get("question") and time.time() - prompt.written < ledger.timing.orphan:
            return replace(said, reply_to=prompt.ref)
    return said


def _open_prompts(ledger: Ledger, conversation: Conversation) -> list[Message]:
    """Newest first."""
    ids = (prompt.message for purpose in Purpose for prompt in prompts.open_for(ledger, purpose))
    found = (messages.get(ledger, message_id) for message_id in sorted(ids, reverse=True))
    return [shown for shown in found if shown and shown.conversation == conversation]
