"""Messages on their way to an agent."""

import json
from collections.abc import Collection
from dataclasses import replace

from courier.model.messages import Message
from courier.store import messages, processes
from courier.store.doorbell import Topic
from courier.store.ledger import Ledger

_UNCONFIRMED = "state IN ('waiting', 'pushed')"
_IDS = "(SELECT value FROM json_each(?))"


def add(ledger: Ledger, message: Message, session: int | None) -> int:
    process = processes.ring_session(ledger, session, Topic.INBOX)
    offered_to = process if process and ledger.bell.exists(process) else None
    added = messages.add(ledger, replace(message, session=session, offered_to=offered_to))
    if message.ref is not None:
        messages.add_ref(ledger, message.account, message.ref, added)
    return added


def unrouted(ledger: Ledger) -> list[Message]:
    return messages.select(ledger, "WHERE state = 'waiting' AND session IS NULL ORDER BY id")


def assign(ledger: Ledger, message_id: int, session: int, process: str | None) -> None:
    ledger.run(
        "UPDATE messages SET session = ?, offered_to = ? WHERE id = ?", session, process, message_id
    )
    processes.ring_session(ledger, session, Topic.INBOX)


def waiting(ledger: Ledger, session: int, but: Collection[int], limit: int) -> list[Message]:
    return messages.select(
        ledger,
        f"WHERE state = 'waiting' AND session = ? AND id NOT IN {_IDS} ORDER BY id LIMIT ?",
        *(session, _json(but), limit),
    )


def unconfirmed(ledger: Ledger, session: int, but: Collection[int], limit: int) -> list[Message]:
    oldest = f"""SELECT id FROM messages WHERE {_UNCONFIRMED} AND session = ? AND id NOT IN {_IDS}
        ORDER BY id LIMIT ?"""
    clause = f"WHERE id IN ({oldest}) ORDER BY id"
    return messages.select(ledger, clause, session, _json(but), limit)


def count_unconfirmed(ledger: Ledger, session: int | None, but: Collection[int] = ()) -> int:
    sql = (
        f"SELECT count(*) FROM messages WHERE {_UNCONFIRMED} AND session IS ? AND id NOT IN {_IDS}"
    )
    return int(ledger.value(sql, session, _json(but)))


def count_all_unconfirmed(ledger: Ledger) -> int:
    return int(ledger.value(f"SELECT count(session) FROM messages WHERE {_UNCONFIRMED}"))


def mark_pushed(ledger: Ledger, session: int, ids: Collection[int]) -> None:
    ledger.run(
        f"""UPDATE messages NOT INDEXED SET state = 'pushed', offered_to = coalesce(offered_to, ?)
        WHERE id IN {_IDS} AND state = 'waiting' AND session = ?""",
        *(ledger.bell.process, _json(ids), session),
    )


def confirm(ledger: Ledger, session: int, ids: Collection[int]) -> None:
    ledger.run(
        f"""UPDATE messages NOT INDEXED SET state = 'confirmed'
        WHERE id IN {_IDS} AND {_UNCONFIRMED} AND session = ?""",
        *(_json(ids), session),
    )


def push_again(ledger: Ledger, session: int) -> None:
    ledger.run(
        "UPDATE messages SET state = 'waiting' WHERE state = 'pushed' AND session = ?", session
    )


def _json(ids: Collection[int]) -> str:
    return json.dumps(list(ids))
