"""A sender always sees how far a message has come."""

from tests.support.botapi_rules import bad
from tests.support.chat import answer_to, buttons, closed, marks
from tests.support.waiting import eventually


def test_marks_show_stored_then_confirmed_and_a_refused_one_harms_nothing(bench):
    agent = bench.holder()
    said = bench.api.say("hello")
    agent.event("hello")
    eventually(lambda: marks(bench, said))
    assert marks(bench, said) == ["👀"]
    agent.read()
    eventually(lambda: marks(bench, said) == ["👀", "👌"])

    liked = bench.api.say("well done")
    agent.call("react", id=agent.event("well done").meta["id"], emoji="👍")
    bench.api.fail("setMessageReaction", bad("REACTION_INVALID"))
    unmarked = bench.api.say("no reactions here")
    eventually(lambda: marks(bench, unmarked))
    assert agent.read() == ["no reactions here"]
    assert agent.call("send-message", text="fine")["status"] == "sent"
    assert marks(bench, liked)[-1] == "👍"


def test_an_unconfirmed_message_gets_one_notice_that_offers_the_other_sessions(bench):
    bench.timing |= {"nobody": 0.1, "unconfirmed": 0.5}
    api, web = bench.holder(folder="api"), bench.leader(folder="web")
    eventually(lambda: "web" in answer_to(bench, "/status")["text"])
    bench.api.say("@api are you there")
    notice = bench.shown("api has not confirmed")
    assert "channel" in notice["text"]
    assert "api may still act" in notice["text"]
    assert buttons(notice) == ["web", "Drop it"]
    bench.let_polls_pass()
    assert sum("api has not confirmed" in text for text in bench.api.texts()) == 1
    bench.api.tap(notice, "web")
    assert web.read(wait_seconds=10) == ["are you there"]
    assert api.read() == []


def test_a_message_waits_for_an_absent_session_and_its_sender_is_told(bench):
    api = bench.holder(folder="api")
    bench.leader(folder="web").hang_up()
    notice = answer_to(bench, "@web rebuild")
    assert "web is not running" in notice["text"]
    assert buttons(notice) == ["api", "Drop it"]
    bench.leader(folder="web").event("rebuild")
    closed(notice, "No longer waiting")
    assert api.read() == []


def test_the_sender_decides_about_a_message_whose_session_stayed_away(bench):
    bench.timing["orphan"] = 1
    api, web = bench.holder(folder="api"), bench.leader(folder="web")
    bench.api.say("@web delete the build folder")
    web.event("delete the build folder")
    web.kill()
    asked = bench.shown("web was away for over an hour")
    assert buttons(asked) == ["web", "api", "Drop it"]
    web = bench.leader(folder="web")
    assert web.read() == api.read() == []
    bench.api.tap(asked, "web")
    assert web.event("delete the build folder").meta["redelivered"] == "true"


def test_with_nobody_running_the_sender_is_told_and_the_next_session_gets_it(bench):
    bench.timing["nobody"] = 0.1
    headless = bench.holder(folder="job", env={"CLAUDE_CODE_ENTRYPOINT": "sdk-cli"})
    bench.api.say("anyone?")
    bench.shown("No session is running")
    bench.leader().event("anyone?")
    assert headless.events == []
    assert len(bench.api.sent) == 1
