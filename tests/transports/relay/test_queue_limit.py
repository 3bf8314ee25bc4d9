import contextlib

import pytest

from courier.model.addresses import Conversation
from courier.model.errors import BadRequest
from courier.model.relays import relay_account
from courier.model.timing import Timing
from courier.post.sending import draft, enqueue
from courier.store import outbound
from courier.store.ledger import Ledger


async def test_a_relay_queues_ten_thousand_messages_and_the_limit_is_its_own(tmp_path):
    full, other = (Conversation(relay_account(name), name) for name in ("full", "other"))
    with contextlib.closing(Ledger(tmp_path, Timing())) as ledger:
        await ledger.write(lambda: [outbound.add(ledger, draft(full, "x")) for _ in range(9_999)])
        await ledger.write(lambda: enqueue(ledger, draft(full, "the last")))
        with pytest.raises(BadRequest, match="10,000 queued messages for full"):
            await ledger.write(lambda: enqueue(ledger, draft(full, "one too many")))
        await ledger.write(lambda: enqueue(ledger, draft(other, "elsewhere")))
        assert (outbound.count(ledger, full), outbound.count(ledger, other)) == (10_000, 1)
