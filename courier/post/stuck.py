"""The operator retries or drops a message. Whoever sent it is told of a drop."""

from collections.abc import Callable

from courier.model.addresses import has_people, kind_of
from courier.model.errors import BadRequest, NotFound
from courier.model.messages import Message, State
from courier.post.sending import BETWEEN_SESSIONS, tell_agent, tell_person
from courier.store import inbound, messages, outbound, relays, stuck
from courier.store.doorbell import Topic
from courier.store.ledger import Ledger

_ACTIONS = {
    State.PREPARING: ["drop"],
    State.WAITING: ["drop"],
    State.PUSHED: ["retry", "drop"],
    State.QUEUED: ["retry", "drop"],
    State.FAILED: ["retry"],
}
_DROPPED = "The operator dropped it in the console."


def actions(message: Message) -> list[str]:
    return _ACTIONS.get(message.state, [])


def act(ledger: Ledger, message_id: int, action: str) -> None:
    message = messages.get(ledger, message_id)
    if message is None:
        raise NotFound(f"There is no message {message_id}.")
    if action not in actions(message):
        raise BadRequest(f"Message {message_id} is {message.state}, so there is no such step.")
    if action == "retry":
        _retry(ledger, message)
    elif message.inbound:
        _drop_inbound(ledger, message)
    else:
        outbound.fail(ledger, message, _DROPPED)
        stuck.wake_sender(ledger, message)


async def hurry_on_request(ledger: Ledger, retry_now: Callable[[], None]) -> None:
    """In a holder: cuts its pauses short when the operator has acted."""
    with ledger.bell.listen(Topic.RETRY) as rung:
        while True:
            await rung.wait(ledger.timing.give_up)
            retry_now()


def _retry(ledger: Ledger, message: Message) -> None:
    if message.inbound:
        stuck.push_again(ledger, message)
        return
    relay = relays.get(ledger, message.address)
    if kind_of(message.account) == "relay" and (not relay or relay.session != message.session):
        raise BadRequest(f"The relay {message.address} is closed. Its leader must open it first.")
    stuck.queue_again(ledger, message)


def _drop_inbound(ledger: Ledger, message: Message) -> None:
    inbound.drop(ledger, message.id)
    words = f"No agent confirmed your message. {_DROPPED}"
    if has_people(message.account):
        tell_person(ledger, message.conversation, words, about=message)
    elif kind_of(message.account) == BETWEEN_SESSIONS:
        tell_agent(ledger, int(message.account.partition(":")[2]), words, message.detail["twin"])
