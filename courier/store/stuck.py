"""Messages that have not arrived, and the operator's ways to move them."""

import time

from courier.model.messages import Message
from courier.store import leases, messages, processes
from courier.store.doorbell import Topic
from courier.store.ledger import Ledger


def latest(ledger: Ledger, limit: int) -> list[Message]:
    found = """SELECT id FROM messages INDEXED BY by_state WHERE kind = 'message'
        AND state IN ('preparing', 'waiting', 'pushed', 'queued', 'failed')
        ORDER BY id DESC LIMIT ?"""
    return messages.select(ledger, f"WHERE id IN ({found}) ORDER BY id", limit)


def queue_again(ledger: Ledger, message: Message) -> None:
    """With another 24 hours."""
    ledger.run(
        "UPDATE messages SET state = 'queued', error = NULL, noticed = 0, written = ? WHERE id = ?",
        *(time.time(), message.id),
    )
    wake_sender(ledger, message)


def wake_sender(ledger: Ledger, message: Message) -> None:
    leases.ring_holder(ledger, message.account, Topic.OUTBOX)
    leases.ring_holder(ledger, message.account, Topic.RETRY)


def push_again(ledger: Ledger, message: Message) -> None:
    # Offered to no living process, so it comes marked as `redelivered`.
    sql = "UPDATE messages SET state = 'waiting', offered_to = 'earlier' WHERE id = ?"
    ledger.run(sql, message.id)
    processes.ring_session(ledger, message.session, Topic.INBOX)
