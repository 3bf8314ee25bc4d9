"""An HTTP and a SOCKS5 proxy on loopback. Whatever a client asks for, they lead to one port."""

import contextlib
import select
import socket
import socketserver
import threading


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, scheme: str, target_port: int) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme, self.target_port = scheme, target_port
        self.requests = bytearray()  # all that clients sent, greetings too
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        target = ("127.0.0.1", self.server.target_port)
        with contextlib.suppress(OSError), socket.create_connection(target) as upstream:
            if self.server.scheme == "socks5":
                self._greet()
            # An HTTP proxy's request names a whole URL, which the stand-in accepts as it is.
            while True:
                source = select.select([self.request, upstream], [], [])[0][0]
                data = upstream.recv(1 << 16) if source is upstream else self._receive()
                if not data:
                    return
                (self.request if source is upstream else upstream).sendall(data)

    def _greet(self) -> None:
        """Asks for a password, accepts it, and reports the connection as made."""
        for answer in (b"\x05\x02", b"\x01\x00", b"\x05\x00\x00\x01" + bytes(6)):
            self._receive()
            self.request.sendall(answer)

    def _receive(self) -> bytes:
        data = self.request.recv(1 << 16)
        self.server.requests += data
        return data
