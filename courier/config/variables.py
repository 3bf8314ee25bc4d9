"""The variables of `.env-courier`, under those of the environment."""

from collections.abc import Mapping
from pathlib import Path

from courier.config.files import read_env, unknown_key

# Each with the name that another tool has for it, if any.
KNOWN = {
    "COURIER_TELEGRAM_TOKEN": None,
    "COURIER_TELEGRAM_CHAT_ID": None,
    "COURIER_TELEGRAM_API_URL": None,
    "COURIER_TELEGRAM_PROXY": None,
    "COURIER_RELAY_DIR": None,
    "COURIER_VOICE_MODEL": None,
    "COURIER_HUB_HOST": "IRCMCP_HOST",
    "COURIER_ROOMS_PORT": "IRCMCP_MCP_PORT",
    "COURIER_CONSOLE_PORT": "IRCMCP_ADMIN_PORT",
    "COURIER_ROOMS_TOKEN": None,
    "COURIER_ALLOWED_HOSTS": "CHANNELS_ALLOWED_HOSTS",
}


class Variables:
    """Looks variables up, and collects what is wrong with them so that all is told at once."""

    def __init__(self, file: Path | None, environ: Mapping[str, str]) -> None:
        saved = read_env(file) if file else {}
        self._sources = (("the environment", environ), (str(file), saved))
        self.faults: list[str] = []
        for name in saved:
            if name == "COURIER_HOME":
                self.faults.append(f"{file}: COURIER_HOME counts only in the environment. Move it.")
            elif file and name not in KNOWN and name not in KNOWN.values():
                self.faults.append(unknown_key(file, name, KNOWN))

    def get(self, name: str) -> str | None:
        return self._find(name)[2]

    def source(self, name: str) -> str:
        return self._find(name)[0]

    def fault(self, name: str, reason: str) -> str:
        source, spelled, _ = self._find(name)
        return f"{spelled} in {source} {reason}"

    def reject(self, name: str, reason: str) -> None:
        self.faults.append(self.fault(name, reason))

    def _find(self, name: str) -> tuple[str, str, str | None]:
        """Where it is set, under which name, and to what. An empty variable counts as unset."""
        for source, values in self._sources:
            for spelled in filter(None, (name, KNOWN.get(name))):
                if value := values.get(spelled, "").strip():
                    return source, spelled, value
        return "the settings", name, None
