"""The chaos run is worth only what its checker can catch."""

from dataclasses import replace

import pytest

from benchmarks.chaos.checker import late_recoveries, violations
from benchmarks.chaos.journal import Arrival, Fault, Journal, Life, Numbered

ALPHA, NEXT_ALPHA, BETA = Life("alpha", 0), Life("alpha", 1), Life("beta", 0)
FIRST, SECOND = Numbered("phone", "alpha", 1), Numbered("phone", "alpha", 2)
PUSH = Arrival(FIRST, ALPHA, 10, "push", "1")
READ = replace(PUSH, by="read", at=11)
AGAIN = Arrival(FIRST, NEXT_ALPHA, 30, "push", "1", redelivered=True)
SHOWN = Arrival(Numbered("alpha", "phone", 1), Life("phone", 0), 10, "chat")
LONG_LOCK = Fault("locked ledger", "all", 0, 70, 71, locked_ledger=True)


@pytest.mark.parametrize(
    ("journal", "words"),
    [
        (Journal(accepted={FIRST, SECOND}, arrivals=[PUSH]), "lost"),
        (Journal(arrivals=[replace(PUSH, message=SECOND, id="2"), PUSH]), "out of order"),
        (Journal(arrivals=[replace(PUSH, reader=BETA)]), "wrong session"),
        (Journal(arrivals=[PUSH, replace(AGAIN, id="7")]), "stored twice"),
        (Journal(arrivals=[PUSH, PUSH]), "shown twice"),
        (Journal(arrivals=[PUSH, replace(AGAIN, redelivered=False)]), "without `redelivered`"),
        (Journal(arrivals=[READ, AGAIN], faults=[Fault("kill", "alpha", 20)]), "was confirmed"),
        (Journal(arrivals=[PUSH, AGAIN], replied_to={FIRST: 11}), "was confirmed"),
        (Journal(arrivals=[SHOWN, SHOWN]), "sent twice"),
        (Journal(taps={(ALPHA, "x"): "allow"}, verdicts=[(ALPHA, "x", "allow")] * 2), "twice"),
        (Journal(taps={(ALPHA, "x"): "allow"}, verdicts=[(BETA, "x", "allow")]), "not given"),
        (Journal(faults=[LONG_LOCK]), "0 alarms"),
    ],
)
def test_each_broken_promise_is_found(journal, words):
    (found,) = violations(journal)
    assert words in found


def test_the_documented_repeats_pass():
    arrivals = [PUSH, AGAIN, replace(SHOWN, reply_lost=True), SHOWN]
    assert violations(Journal({FIRST}, arrivals, alarms=[65], faults=[LONG_LOCK])) == []


def test_a_repeat_passes_only_if_it_comes_as_its_suspended_sender_resumes():
    suspended = [Fault("stop", "hub", 0, 22, 21)]
    assert not violations(Journal(arrivals=[SHOWN, replace(SHOWN, at=22)], faults=suspended))
    assert violations(Journal(arrivals=[SHOWN, replace(SHOWN, at=15)], faults=suspended))


def test_an_outage_is_timed_from_its_end_and_a_kill_from_its_start():
    faults = [Fault("5xx", "all", 0, 30, 41), Fault("kill", "hub", 0, 30, 41)]
    (late,) = late_recoveries(Journal(faults=faults))
    assert "kill of hub" in late
