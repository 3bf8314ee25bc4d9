"""Relays between real processes: one idle hop, then twenty workers, then twenty plain peers.

A message is timed from the worker's tool call to the leader's channel event. The exit status is 1
if one is lost, repeated or out of order.
"""

import contextlib
import json
import os
import socket
import statistics
import sys
import time
from collections.abc import Callable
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


def flood(bench: Bench, leader: Agent, names: list[str], send: Callable[[str, str], None]) -> float:
    """Gives the messages a second, or exits if one did not arrive once and in order."""

    def send_all(name: str) -> None:
        for text in texts_of(name):
            send(name, text)

    leader.events.clear()
    began = time.monotonic()
    with ThreadPoolExecutor(WORKERS) as pool:
        list(pool.map(send_all, names))
    eventually(lambda: leader.events, "the first message")
    # Waiting for silence rather than for a count lets a late repeat show too.
    while time.monotonic() - leader.events[-1].at < QUIET:
        time.sleep(0.1)
    if faults := [fault for name in names for fault in faults_of(name, leader)]:
        sys.exit("\n".join([bench.logs(), *faults]))
    return len(leader.events) / (leader.events[-1].at - began)


def flood_by_workers(bench: Bench, leader: Agent, workers: dict[str, Agent]) -> float:
    """Each makes one call at a time, as an agent does."""

    def send(name: str, text: str) -> None:
        workers[name].call("send-message", text=text)

    return flood(bench, leader, list(workers), send)


def flood_by_plain_peers(bench: Bench, leader: Agent) -> float:
    """They write lines without waiting, so this is the leader's own pace."""
    with contextlib.ExitStack() as stack:
        peers = {}
        for name in (f"peer{number}" for number in range(WORKERS)):
            peers[name] = stack.enter_context(socket.socket(socket.AF_UNIX))
            peers[name].connect(leader.call("create-relay", name=name)["path"])

        def send(name: str, text: str) -> None:
            peers[name].sendall(json.dumps({"text": text, "sender": "worker"}).encode() + b"\n")

        return flood(bench, leader, list(peers), send)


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
        rate = flood_by_workers(bench, leader, workers)
        print(f"{WORKERS} workers, {MESSAGES} messages each: {rate:.0f} a second", flush=True)
        rate = flood_by_plain_peers(bench, leader)
        print(f"{WORKERS} plain peers, {MESSAGES} messages each: {rate:.0f} a second")
    print("none lost, repeated or out of order")
    return 0


if __name__ == "__main__":
    sys.exit(main())
