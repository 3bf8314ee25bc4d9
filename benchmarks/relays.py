"""Relays between real processes: one idle hop, then twenty workers that all send at once.

A message is timed from the worker's tool call to the leader's channel event. The exit status is 1
if one is lost, repeated or out of order.
"""

import os
import statistics
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.support.agent import Agent
from tests.support.bench import Bench
from tests.support.waiting import eventually

WORKERS = 20
MESSAGES = 500  # from each worker
HOPS = 100
IDLE = 0.02  # seconds between hops, for the previous one's ack and commits to finish
QUIET = 10  # seconds without an event, after which what is missing counts as lost


def connect(bench: Bench, leader: Agent) -> dict[str, Agent]:
    workers = {}
    for number in range(WORKERS):
        name = f"worker{number}"
        leader.call("create-relay", name=name)
        workers[name] = bench.worker(name)
    eventually(
        lambda: all(relay["connected"] for relay in leader.call("list-relays")["relays"]),
        "every worker to connect",
    )
    return workers


def idle_hop(leader: Agent, worker: Agent) -> float:
    """The median, in seconds."""
    times = []
    for number in range(HOPS):
        time.sleep(IDLE)
        text = f"hop {number}."
        began = time.monotonic()
        worker.call("send-message", text=text)
        times.append(leader.event(text).at - began)
    return statistics.median(times)


def texts_of(name: str) -> list[str]:
    return [f"result {number} of {name}" for number in range(MESSAGES)]


def flood(leader: Agent, workers: dict[str, Agent]) -> float:
    """Each worker makes one call at a time, as an agent does. Gives the seconds that it took."""

    def send_all(name: str) -> None:
        for text in texts_of(name):
            workers[name].call("send-message", text=text)

    began = time.monotonic()
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(send_all, workers))
    # Waiting for silence rather than for a count lets a late repeat show too.
    while time.monotonic() - leader.events[-1].at < QUIET:
        time.sleep(0.1)
    return leader.events[-1].at - began


def faults_of(name: str, leader: Agent) -> list[str]:
    sent = texts_of(name)
    arrived = [event.content for event in leader.events if event.meta["from"] == name]
    faults = []
    if lost := len(set(sent) - set(arrived)):
        faults.append(f"{name}: {lost} lost")
    if repeated := len(arrived) - len(set(arrived)):
        faults.append(f"{name}: {repeated} repeated")
    if not faults and arrived != sent:
        faults.append(f"{name}: out of order or changed")
    return faults


def main() -> int:
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f} at the start", flush=True)
    with Bench(real=True) as bench:
        leader = bench.holder()
        workers = connect(bench, leader)
        hop = idle_hop(leader, workers["worker0"])
        print(f"one idle hop: {hop * 1000:.1f} ms (median of {HOPS})", flush=True)

        hops = len(leader.events)
        seconds = flood(leader, workers)
        del leader.events[:hops]
        if faults := [fault for name in workers for fault in faults_of(name, leader)]:
            print(bench.logs(), *faults, sep="\n", file=sys.stderr)
            return 1
    total = WORKERS * MESSAGES
    print(f"{WORKERS} workers, {total} messages in {seconds:.1f} s: {total / seconds:.0f} a second")
    print("none lost, repeated or out of order")
    return 0


if __name__ == "__main__":
    sys.exit(main())
