"""One leader's start, latency, burst rate and memory, against the Bot API stand-in."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

from tests.support.agent import Agent
from tests.support.bench import Bench
from tests.support.waiting import eventually

PAUSE = 0.03  # between messages, so that each meets an idle bridge


def start_ratio(bench: Bench, runs: int = 9) -> tuple[float, float]:
    """Seconds for a bare `import mcp` and for the handshake. In turns, as a machine drifts."""
    floors, starts = [], []
    for _ in range(runs):
        began = time.monotonic()
        subprocess.run([sys.executable, "-c", "import mcp.server, os; os._exit(0)"], check=True)
        floors.append(time.monotonic() - began)
        agent = bench.spawn().initialize()
        starts.append(time.monotonic() - agent.started)
        agent.hang_up()
    return statistics.median(floors), statistics.median(starts)


def latencies(bench: Bench, agent: Agent, runs: int) -> tuple[float, float]:
    inbound, outbound = [], []
    for number in range(runs):
        eventually(bench.api.polling, "a long poll")
        began = time.monotonic()
        bench.api.say(f"<in {number}>")
        time.sleep(PAUSE + 2 * bench.api.delay)
        inbound.append(agent.event(f"<in {number}>").at - began)
        began = time.monotonic()
        agent.call("send-message", text=f"<out {number}>")
        outbound.append(bench.shown(f"<out {number}>")["_at"] - began)
        time.sleep(PAUSE)
    return statistics.median(inbound), statistics.median(outbound)


def burst(bench: Bench, agent: Agent) -> float:
    began = time.monotonic()
    for number in range(1000):
        bench.api.say(f"<burst {number}>")
    time.sleep(1)  # looking for the last event would compete with the stand-in
    return agent.event("<burst 999>").at - began


def pss_mb(agent: Agent) -> float:
    pids = [agent.pid, *(child.pid for child in agent.children())]
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(text.split("Pss:")[1].split()[0]) for text in rollups) / 1024


def main() -> int:
    with Bench(real=True) as bench:
        floor, start = start_ratio(bench)
        print(f"start: {start * 1000:.0f} ms, {start / floor:.2f} times a bare import mcp")
        agent = bench.holder()
        inbound, outbound = latencies(bench, agent, 100)
        print(f"message in: {inbound * 1000:.1f} ms\nmessage out: {outbound * 1000:.1f} ms")
        print(f"idle memory: {pss_mb(agent):.0f} MB")
        print(f"1,000 messages in: {burst(bench, agent) * 1000:.0f} ms")
    with Bench(real=True, delay=0.025) as bench:
        round_trip = sum(latencies(bench, bench.holder(), 30))
        print(f"round trip on a 50 ms link: {round_trip * 1000:.1f} ms")
    return 0


if __name__ == "__main__":
    sys.exit(main())
