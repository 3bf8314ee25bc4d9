"""Calls to a hub's rooms in two steps, so that a test can act while one is open."""

import json
import urllib.request
from http.client import HTTPResponse
from typing import Any

from tests.support.hub import DIRECT, Hub
from tests.support.waiting import PATIENCE

ACCEPT = {"Accept": "application/json, text/event-stream", "Content-Type": "application/json"}


def begin(hub: Hub, tool: str, /, **arguments: Any) -> HTTPResponse:
    """Returns with the reply's headers, so the hub has the call."""
    params = {"name": tool, "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    return DIRECT.open(urllib.request.Request(hub.rooms_url, body.encode(), ACCEPT), None, PATIENCE)


def next_data(stream: HTTPResponse) -> Any:
    """The JSON of the next server-sent event that has any."""
    for line in stream:
        if line.startswith(b"data:"):
            return json.loads(line[5:])
    raise ConnectionError("the stream has ended")


def result_of(call: HTTPResponse) -> Any:
    with call:
        return next_data(call)["result"]
