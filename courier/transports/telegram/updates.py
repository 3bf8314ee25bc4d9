"""Turns a raw update into what the post understands. It never raises."""

from courier.log import log
from courier.model.messages import Json
from courier.model.transport import Incoming, Said


def read_update(update: Json) -> list[Incoming]:
    try:
        if message := update.get("message"):
            return [_said(message)]
    except (KeyError, TypeError, ValueError, AttributeError):
        # Without a readable sender it may be a stranger's, so nothing of it is logged.
        log.warning("skipped an unreadable update")
    return []


def ref_of(message: Json) -> str:
    return f"{int(message['chat']['id'])}:{int(message['message_id'])}"


def _said(message: Json) -> Said:
    user = message["from"]
    answered = message.get("reply_to_message")
    return Said(
        ref=ref_of(message),
        address=_address(message),
        sender_id=str(int(user["id"])),
        sender=str(user.get("username") or user.get("first_name") or user["id"]),
        text=str(message.get("text") or message.get("caption") or "[a message without text]"),
        written=float(message["date"]),
        reply_to=ref_of(answered) if answered else None,
    )


def _address(message: Json) -> str:
    chat = str(int(message["chat"]["id"]))
    # Outside a topic, `message_thread_id` only marks a chain of replies.
    return (
        f"{chat}/{int(message['message_thread_id'])}" if message.get("is_topic_message") else chat
    )
