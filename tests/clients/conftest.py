"""Only `./scripts/test --clients` runs these: it installs the clients and cuts off the network."""

import os
from pathlib import Path

import pytest

from tests.support.bench import Bench
from tests.support.clients import Clients

PROGRAMS = os.environ.get("COURIER_TEST_CLIENTS")
collect_ignore_glob = [] if PROGRAMS else ["test_*.py"]


@pytest.fixture
def bench():
    with Bench(real=True) as bench:
        yield bench


@pytest.fixture
def clients(bench):
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    assert PROGRAMS and not routes, (
        "The clients must have no network. Use ./scripts/test --clients."
    )
    clients = Clients(bench, Path(PROGRAMS))
    yield clients
    print(clients.output)
    clients.close()


@pytest.fixture
def model(clients):
    return clients.model
