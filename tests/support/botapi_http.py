"""The HTTP side of the Bot API stand-in: requests become parameters, results become replies."""

import email.parser
import email.policy
import json
import random
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from tests.support.botapi_rules import Json, Refusal
from tests.support.waiting import JITTER

NESTED = {
    "entities", "caption_entities", "reply_markup", "reply_parameters", "reaction",
    "allowed_updates", "commands", "scope", "link_preview_options", "media",
}  # fmt: skip
_CHANCE = random.Random()  # Hypothesis watches the shared one


class Server(ThreadingHTTPServer):
    block_on_close = False
    request_queue_size = 256

    def __init__(self, api: Any) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api = api

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), (OSError, EOFError)):  # killed clients are expected
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def do_POST(self) -> None:
        api, path = self.server.api, unquote(urlsplit(self.path).path)
        params = self._params()
        self._travel()
        try:
            if path.startswith(f"/file/bot{api.token}/"):
                status, body = 200, api.download(path)
            else:
                token, _, method = path.removeprefix("/bot").partition("/")
                result = api.answer(token, method, params)
                status, body = 200, json.dumps({"ok": True, "result": result}).encode()
        except Refusal as refusal:
            if not refusal.code:
                self.close_connection = True
                return
            reply: Json = {
                "ok": False,
                "error_code": refusal.code,
                "description": refusal.description,
            }
            if refusal.parameters:
                reply["parameters"] = refusal.parameters
            status, body = refusal.code, json.dumps(reply).encode()
        self._travel()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def _travel(self) -> None:
        time.sleep(self.server.api.delay + JITTER * _CHANCE.random() ** 3)

    def _body(self) -> bytes:
        if self.headers.get("Transfer-Encoding") != "chunked":
            length = int(self.headers.get("Content-Length") or 0)
            if len(body := self.rfile.read(length)) < length:
                raise EOFError
            return body
        chunks = []
        while size := int(self.rfile.readline(), 16):
            chunks.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(chunks)

    def _params(self) -> Json:
        kind, body = self.headers.get("Content-Type", ""), self._body()
        if kind.startswith("application/json"):
            return json.loads(body or b"{}")
        params: Json = dict(parse_qsl(urlsplit(self.path).query))
        if kind.startswith("multipart/"):
            parser = email.parser.BytesParser(policy=email.policy.HTTP)
            for part in parser.parsebytes(
                f"Content-Type: {kind}\r\n\r\n".encode() + body
            ).iter_parts():
                name = part.get_param("name", header="content-disposition")
                content = part.get_payload(decode=True)
                params[name] = (
                    (part.get_filename(), content) if part.get_filename() else content.decode()
                )
        else:
            params |= parse_qsl(body.decode(), keep_blank_values=True)
        for name, value in params.items():
            if isinstance(value, str) and value.startswith("attach://"):
                params[name] = params[value.removeprefix("attach://")]
            elif isinstance(value, str) and name in NESTED:
                params[name] = json.loads(value)
        return params

    def log_message(self, format: str, *args: Any) -> None:
        pass
