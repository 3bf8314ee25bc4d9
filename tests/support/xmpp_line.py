"""Courier's side of an XMPP test: its sessions, and a link to the server that can fail."""

import contextlib
import selectors
import socket
import threading

from tests.support.waiting import eventually


def use_xmpp(bench, server, **settings):
    """XMPP becomes the bench's only account."""
    bench.write_env(COURIER_TELEGRAM_TOKEN=None, COURIER_TELEGRAM_CHAT_ID=None)
    bench.env |= server.env | settings


def connected(agent):
    eventually(lambda: agent.call("xmpp_status")["connected"], "the connection")
    return agent


def session(bench, **where):
    return connected(bench.leader("--toolset", "xmpp", **where))


def error_with(agent, words):
    return eventually(lambda: words in agent.call("xmpp_status").get("error", ""), repr(words))


def received(agent, last):
    """Waits for the text `last`, and gives every text from the first cursor on."""

    def look():
        texts, cursor = [], 0
        while page := agent.call("xmpp_poll_messages", after_cursor=cursor, limit=100)["messages"]:
            texts += [message["body"] for message in page]
            cursor = page[-1]["cursor"]
        return texts if last in texts else None

    return eventually(look, repr(last))


class Link:
    """Forwards a loopback port to the server's."""

    def __init__(self, server):
        self.accepted = 0
        self.refusing = False
        self._target = ("127.0.0.1", server.port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._peers, self._muted = {}, set()
        self._lock, self._closed = threading.Lock(), False
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._closed = True
        self._thread.join()
        self.cut()
        self._listener.close()
        self._selector.close()

    def cut(self):
        with self._lock:
            for end in list(self._peers):
                self._close(end)

    def mute(self, *, only_the_server=False):
        """The connections of this moment swallow what is sent, and tell neither side."""
        with self._lock:
            ends = list(self._peers)  # Courier's and the server's, in turn
            self._muted |= set(ends[1::2] if only_the_server else ends)

    def _run(self):
        while not self._closed:
            for key, _ in self._selector.select(0.05):
                with self._lock:
                    if key.fileobj is self._listener:
                        self._accept()
                    elif key.fileobj in self._peers:
                        self._forward(key.fileobj)

    def _accept(self):
        near, _ = self._listener.accept()
        far = socket.socket()
        if self.refusing or far.connect_ex(self._target):
            near.close()
            far.close()
            return
        self.accepted += 1
        self._peers |= {near: far, far: near}
        for end in (near, far):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ)

    def _forward(self, end):
        peer = self._peers[end]
        with contextlib.suppress(OSError):
            if data := end.recv(65536):
                if end not in self._muted:
                    peer.sendall(data)
                return
        self._close(end)
        self._close(peer)

    def _close(self, end):
        del self._peers[end]
        self._selector.unregister(end)
        end.close()
