"""A real Prosody on loopback, with a throwaway CA."""

import socket
import subprocess
from pathlib import Path

import trustme

from tests.support.programs import require
from tests.support.waiting import eventually

DOMAIN = "courier.test"
BOT, PERSON, STRANGER = (f"{name}@{DOMAIN}" for name in ("bot", "person", "stranger"))
PASSWORD = "throwaway-password"
MODULES = ("roster", "saslauth", "tls", "disco", "ping", "smacks", "offline", "mam")


class Prosody:
    def __init__(self, folder: Path, modules=MODULES, settings: str = "") -> None:
        self._program = require("prosody", "prosody")
        self.folder, self.ca, self.process = folder, folder / "ca.pem", None
        for jid in (BOT, PERSON, STRANGER):
            self.register(jid)
        authority = trustme.CA()
        authority.cert_pem.write_to_path(self.ca)
        certificate = authority.issue_cert(DOMAIN)
        certificate.cert_chain_pems[0].write_to_path(folder / f"{DOMAIN}.crt")
        certificate.private_key_pem.write_to_path(folder / f"{DOMAIN}.key")
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        listed = ", ".join(f'"{module}"' for module in modules)
        (folder / "prosody.cfg.lua").write_text(f"""
            run_as_root = true
            data_path = "{folder}/data"
            certificates = "{folder}"
            log = {{ info = "{folder}/prosody.log" }}
            interfaces = {{ "127.0.0.1" }}
            c2s_ports = {{ {self.port} }}
            modules_enabled = {{ {listed} }}
            modules_disabled = {{ "s2s" }}
            authentication = "internal_plain"
            {settings}
            VirtualHost "{DOMAIN}"
        """)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception) -> None:
        self.stop()

    @property
    def env(self) -> dict[str, str]:
        """Courier's settings for this server."""
        return {
            "COURIER_XMPP_HOST": "127.0.0.1",
            "COURIER_XMPP_PORT": str(self.port),
            "COURIER_XMPP_LOGIN": BOT,
            "COURIER_XMPP_PASSWORD": PASSWORD,
            "COURIER_XMPP_ALLOWED_JID": PERSON,
            "SSL_CERT_FILE": str(self.ca),
        }

    def register(self, jid: str) -> None:
        accounts = self.folder / "data" / DOMAIN.replace(".", "%2e") / "accounts"
        accounts.mkdir(parents=True, exist_ok=True)
        (accounts / f"{jid.partition('@')[0]}.dat").write_text(f'return {{password="{PASSWORD}"}}')

    def start(self) -> None:
        command = [self._program, "--config", str(self.folder / "prosody.cfg.lua"), "-F"]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        eventually(self._listening, "Prosody's port")

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()

    def restart(self) -> None:
        """As an operator does it: the server finishes the stanza that it is handling."""
        self.process.terminate()
        self.process.wait()
        self.start()

    def _listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
