"""The person's XMPP client. It writes raw XML, so tests see and choose what is on the wire."""

import base64
import contextlib
import socket
import ssl
import uuid
from xml.etree.ElementTree import XMLPullParser
from xml.sax.saxutils import escape

from tests.support.prosody import BOT, DOMAIN, PASSWORD, PERSON
from tests.support.waiting import PATIENCE, eventually

_STREAM = (
    f"<stream:stream xmlns='jabber:client' to='{DOMAIN}' version='1.0' "
    "xmlns:stream='http://etherx.jabber.org/streams'>"
)


def body(message):
    return message.findtext("{*}body")


class Person:
    def __init__(self, server, jid=PERSON):
        self.server, self.jid = server, jid
        self.stanzas = []
        self.connect()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def connect(self):
        self._socket = socket.create_connection(("127.0.0.1", self.server.port), PATIENCE)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._negotiate(_STREAM, b"</stream:features>")
        self._negotiate("<starttls xmlns='urn:ietf:params:xml:ns:xmpp-tls'/>", b"<proceed")
        trust = ssl.create_default_context(cafile=self.server.ca)
        self._socket = trust.wrap_socket(self._socket, server_hostname=DOMAIN)
        self._negotiate(_STREAM, b"</stream:features>")
        login = base64.b64encode(f"\0{self.jid.partition('@')[0]}\0{PASSWORD}".encode()).decode()
        sasl = "xmlns='urn:ietf:params:xml:ns:xmpp-sasl' mechanism='PLAIN'"
        self._negotiate(f"<auth {sasl}>{login}</auth>", b"<success")
        self._parser, self._depth = XMLPullParser(("start", "end")), 0
        self.write(_STREAM)
        self._ask("set", "<bind xmlns='urn:ietf:params:xml:ns:xmpp-bind'/>")
        self.write("<presence/>")
        self.sync()

    def close(self):
        self._socket.close()

    def write(self, xml):
        self._socket.settimeout(PATIENCE)
        self._socket.sendall(xml.encode())

    def sync(self):
        """Returns once the server has handled everything that was written before."""
        self._ask("get", "<ping xmlns='urn:xmpp:ping'/>")

    def say(self, text, extra="", *, id=None, thread=None, type="chat"):
        """Gives the message's id. `extra` is raw XML."""
        id = id or uuid.uuid4().hex
        words = f"<body>{escape(text)}</body>" if text else ""
        words += f"<thread>{thread}</thread>" if thread else ""
        self.write(f"<message to='{BOT}' type='{type}' id='{id}'>{words}{extra}</message>")
        self.sync()
        return id

    def from_bot(self, kind):
        self._read()
        own = (stanza for stanza in self.stanzas if stanza.get("from", "").startswith(BOT))
        return [stanza for stanza in own if stanza.tag.endswith(kind)]

    def bodies(self):
        return [body(message) for message in self.from_bot("message") if body(message)]

    def hears(self, words):
        """Waits for the bot's first message that holds `words`."""
        return eventually(
            lambda: [m for m in self.from_bot("message") if words in (body(m) or "")], repr(words)
        )[0]

    def elements(self, name):
        """Those of that name in the bot's messages."""
        return [e for message in self.from_bot("message") for e in message.iterfind("{*}" + name)]

    def sees(self, show, status=None):
        """Waits until that is the bot's presence. None is plain online."""

        def latest():
            shown = self.from_bot("presence")[-1:]
            return [(p.get("type"), p.findtext("{*}show"), p.findtext("{*}status")) for p in shown]

        eventually(lambda: latest() == [(None, show, status)], f"the presence {show}")

    def archived(self):
        """The bot's messages in this person's archive, which outlives a connection."""
        start, after = len(self.stanzas), ""
        while True:
            paging = f"<set xmlns='http://jabber.org/protocol/rsm'><max>50</max>{after}</set>"
            end = self._ask("set", f"<query xmlns='urn:xmpp:mam:2'>{paging}</query>").find("{*}fin")
            if end.get("complete") == "true":
                break
            after = f"<after>{end.findtext('{*}set/{*}last')}</after>"
        path = "{*}result/{*}forwarded/{*}message"
        found = (message for stanza in self.stanzas[start:] for message in stanza.iterfind(path))
        return [message for message in found if message.get("from").startswith(BOT)]

    def _negotiate(self, xml, until):
        self.write(xml)
        answer = b""
        while until not in answer:
            answer += (chunk := self._socket.recv(65536))
            assert chunk, f"the server hung up after {answer}"

    def _ask(self, type, xml):
        id, start = uuid.uuid4().hex, len(self.stanzas)
        self.write(f"<iq type='{type}' id='{id}'>{xml}</iq>")
        while not (answers := [s for s in self.stanzas[start:] if s.get("id") == id]):
            self._receive(PATIENCE)
        return answers[0]

    def _read(self):
        with contextlib.suppress(ssl.SSLWantReadError):
            while True:
                self._receive(0)

    def _receive(self, seconds):
        self._socket.settimeout(seconds)
        chunk = self._socket.recv(65536)
        assert chunk, "the server hung up"
        self._parser.feed(chunk)
        for event, element in self._parser.read_events():
            self._depth += 1 if event == "start" else -1
            if event == "end" and self._depth == 1:
                self.stanzas.append(element)
