"""Judges a journal. It knows nothing of Courier's code or ledger."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from benchmarks.chaos.journal import PHONE, Arrival, Fault, Journal, Numbered

AFTER_A_FAULT, AFTER_AN_OUTAGE, ALARM = 35, 12, 60
OUTAGES = ("409", "429", "5xx", "locked ledger", "full disk")
_IN_FLIGHT = 1.5  # seconds around a kill in which a send or a read counts as under way


def violations(journal: Journal) -> list[str]:
    checks = (_lost, _misordered, _misrouted, _repeated_in, _repeated_out, _approvals, _alarms)
    return [*journal.crashes, *(found for check in checks for found in check(journal))]


def late_recoveries(journal: Journal) -> Iterator[str]:
    for fault in journal.faults:
        took, limit = recovery(fault)
        if took > limit:
            yield f"deaf: {took:.1f} s after {fault.kind} of {fault.victim}; the limit is {limit}"


def recovery(fault: Fault) -> tuple[float, float]:
    """The seconds until the bridge heard again, and their limit."""
    if fault.kind in OUTAGES or fault.locked_ledger:
        return fault.heard - fault.ended, AFTER_AN_OUTAGE
    return fault.heard - fault.began, AFTER_A_FAULT


def read_again_after_a_kill(journal: Journal) -> int:
    """The documented repeat: killed between writing a result and committing its confirmation."""
    return sum(excused for _, excused in _after_confirmation(journal))


def _lost(journal: Journal) -> Iterator[str]:
    arrived = {arrival.message for arrival in journal.arrivals}
    return (f"lost: {message}" for message in sorted(journal.accepted - arrived - journal.told))


def _misordered(journal: Journal) -> Iterator[str]:
    newest: dict[tuple[str, str], int] = {}
    for message in dict.fromkeys(arrival.message for arrival in journal.arrivals):
        if message.number < newest.get(message[:2], -1):
            yield f"out of order: {message} came after no. {newest[message[:2]]}"
        newest[message[:2]] = max(message.number, newest.get(message[:2], -1))


def _misrouted(journal: Journal) -> Iterator[str]:
    for arrival in journal.arrivals:
        if arrival.reader.name != arrival.message.target:
            yield f"wrong session: {arrival.message} reached {arrival.reader.name}"


def _repeated_in(journal: Journal) -> Iterator[str]:
    for message, arrivals in _by_message(journal, phone=False).items():
        if len({arrival.id for arrival in arrivals}) > 1:
            yield f"stored twice: {message}"
        if max(Counter((a.reader, a.by) for a in arrivals).values()) > 1:
            yield f"shown twice to one process: {message}"
        if any(a.reader != arrivals[0].reader and not a.redelivered for a in arrivals):
            yield f"came again without `redelivered`: {message}"
    for message, excused in _after_confirmation(journal):
        if not excused:
            yield f"came again after it was confirmed: {message}"


def _after_confirmation(journal: Journal) -> Iterator[tuple[Numbered, bool]]:
    for message, arrivals in _by_message(journal, phone=False).items():
        read = next((arrival for arrival in arrivals if arrival.by == "read"), None)
        replied = journal.replied_to.get(message)
        if replied and any(a.at > replied and a.reader != arrivals[0].reader for a in arrivals):
            yield message, False
        elif read and read is not arrivals[-1]:
            later = arrivals[arrivals.index(read) + 1 :]
            killed = _interrupted(journal, read.at, ("kill",), message.target)
            yield message, killed and all(arrival.reader != read.reader for arrival in later)


def _repeated_out(journal: Journal) -> Iterator[str]:
    for message, arrivals in _by_message(journal, phone=True).items():
        for earlier, later in itertools.pairwise(arrivals):
            # A sender suspended just before its request left makes it when it is resumed.
            resumed = any(
                fault.kind == "stop"
                and fault.began < earlier.at
                and abs(later.at - fault.ended) < _IN_FLIGHT
                for fault in journal.faults
            )
            if not (
                earlier.reply_lost or resumed or _interrupted(journal, earlier.at, ("kill", "stop"))
            ):
                near = [
                    (f.kind, f.victim, round(f.began - earlier.at, 1))
                    for f in journal.faults
                    if f.began < later.at and f.ended > earlier.at - 5
                ]
                yield f"sent twice, {later.at - earlier.at:.1f} s apart: {message}, near {near}"


def _approvals(journal: Journal) -> Iterator[str]:
    for (life, request), count in Counter(verdict[:2] for verdict in journal.verdicts).items():
        if count > 1:
            yield f"approval given twice: {request} of {life}"
    for life, request, behavior in journal.verdicts:
        if journal.taps.get((life, request)) != behavior:
            yield f"approval that was not given to this process: {behavior} {request} of {life}"


def _alarms(journal: Journal) -> Iterator[str]:
    due = 0
    for fault in journal.faults:
        if fault.locked_ledger and fault.ended - fault.began > ALARM:
            due += 1
            count = sum(fault.began + ALARM <= at <= fault.ended for at in journal.alarms)
            if count != 1:
                yield f"{count} alarms for a ledger that was unwritable for over a minute"
    if len(journal.alarms) > due:
        yield f"{len(journal.alarms)} alarms, where {due} were due"


def _by_message(journal: Journal, *, phone: bool) -> dict[Numbered, list[Arrival]]:
    grouped = defaultdict(list)
    for arrival in journal.arrivals:
        if (arrival.reader.name == PHONE) == phone:
            grouped[arrival.message].append(arrival)
    return grouped


def _interrupted(journal: Journal, at: float, kinds: tuple[str, ...], victim: str = "") -> bool:
    return any(
        fault.kind in kinds and victim in ("", fault.victim) and abs(fault.began - at) < _IN_FLIGHT
        for fault in journal.faults
    )
