"""A directory in the bench's home, and notifications to send to it."""

import base64
import json
import urllib.request
from typing import Any

from tests.support.agent import Json
from tests.support.bench import Bench
from tests.support.hub import DIRECT, Hub
from tests.support.rooms import ACCEPT, result_of
from tests.support.waiting import PATIENCE

BEARER = "the-notify-bearer"
OPEN_PORT = {"CHANNELS_PORT": "0", "CHANNELS_MCP_TOKEN": BEARER}


def write_directory(bench: Bench, *files: Json) -> None:
    (bench.home / "config").mkdir(exist_ok=True)
    for file in files:
        bench.write_file(f"config/{file['kind']}-{file['id']}.yaml", json.dumps(file))


def recipient(name: str, **channels: Json) -> Json:
    channels = channels or {"office": {"email": f"{name}@example.org"}}
    return {"kind": "recipient", "id": name, "displayName": name.title(), "channels": channels}


def notification(to: str = "oncall", channel: str = "office", **message: Any) -> Json:
    """The arguments of `send_notification`."""
    message = {"title": "Build failed", "summary": "Two tests fail."} | message
    return {"recipientId": to, "channelId": channel, "message": message}


def attachment(content: bytes = b"log", filename: str = "build.log", **fields: str) -> Json:
    encoded = base64.b64encode(content).decode()
    return {"filename": filename, "contentType": "text/plain", "contentBase64": encoded} | fields


def send_over_http(hub: Hub, arguments: Json) -> Json:
    params = {"name": "send_notification", "arguments": arguments}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    headers = ACCEPT | {"Authorization": f"Bearer {BEARER}"}
    request = urllib.request.Request(hub.url("notify"), body.encode(), headers)
    result = result_of(DIRECT.open(request, None, PATIENCE))
    assert not result.get("isError"), result
    return result["structuredContent"]
