"""`read-messages` pages, waits, and can be cancelled without loss."""

import json

from tests.support.waiting import eventually


def test_a_backlog_comes_in_pages_of_at_least_one_message(bench):
    agent = bench.holder()
    texts = [f"{letter} " + letter * 1500 for letter in "abcdefgh"]
    for text in texts:
        bench.api.say(text)
    agent.event(texts[-1])
    oversized = "z" * 20_000
    assert bench.run("send", stdin=oversized).returncode == 0
    agent.event(oversized)

    left, read = len(texts) + 1, []
    while left:
        page = agent.call("read-messages")
        assert page["messages"]
        assert len(page["messages"]) == 1 or len(json.dumps(page)) < 9000
        assert page["unread"] == left - len(page["messages"])
        left = page["unread"]
        read += page["messages"]

    assert [message["text"] for message in read] == [*texts, oversized]
    assert {"id", "from", "sender", "ts"} <= set(read[0])


def test_a_waiting_call_takes_a_message_instead_of_the_channel(bench):
    agent = bench.holder()
    assert agent.read(wait_seconds=0.2) == []

    waiting = agent.begin("read-messages", wait_seconds=25)
    agent.call("status")  # tools answer while another waits
    bench.api.say("for the waiting call")
    (message,) = waiting.result()["messages"]
    assert message["text"] == "for the waiting call"
    assert not message.get("pushed")

    bench.api.say("for the channel")
    agent.event("for the channel")
    assert agent.contents() == ["for the channel"]


def test_a_cancelled_wait_confirms_nothing(bench):
    agent = bench.holder()
    abandoned = agent.begin("read-messages", wait_seconds=25)
    agent.call("status")
    abandoned.cancel()
    agent.call("status")

    bench.api.say("not for the abandoned call")

    agent.event("not for the abandoned call")
    assert agent.read() == ["not for the abandoned call"]


def test_two_waiting_calls_never_get_the_same_message(bench):
    agent = bench.holder()
    calls = [agent.begin("read-messages", wait_seconds=25) for _ in range(2)]
    agent.call("status")

    for text in ("one", "two"):
        bench.api.say(text)
        bench.acknowledged()
        eventually(lambda: agent.call("status")["unread"] == 0, "a call to take the message")

    taken = [message["text"] for call in calls for message in call.result()["messages"]]
    assert sorted(taken) == ["one", "two"]
