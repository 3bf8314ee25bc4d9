"""The variables of `.env-courier`, under those of the environment."""

from collections.abc import Mapping
from pathlib import Path

from courier.config.files import read_env, unknown_key

KNOWN = (
    "COURIER_TELEGRAM_TOKEN",
    "COURIER_TELEGRAM_CHAT_ID",
    "COURIER_TELEGRAM_API_URL",
    "COURIER_TELEGRAM_PROXY",
    "COURIER_RELAY_DIR",
    "COURIER_VOICE_MODEL",
)


class Variables:
    """Looks variables up, and collects what is wrong with them so that all is told at once."""

    def __init__(self, file: Path | None, environ: Mapping[str, str]) -> None:
        self._file = file
        self._environ = environ
        self._saved = read_env(file) if file else {}
        self.faults: list[str] = []
        for name in self._saved:
            if name == "COURIER_HOME":
                self.faults.append(f"{file}: COURIER_HOME counts only in the environment. Move it.")
            elif file and name not in KNOWN:
                self.faults.append(unknown_key(file, name, KNOWN))

    def get(self, name: str) -> str | None:
        """An empty variable counts as unset."""
        return self._environ.get(name, "").strip() or self._saved.get(name, "").strip() or None

    def source(self, name: str) -> str:
        return "the environment" if self._environ.get(name, "").strip() else str(self._file)

    def reject(self, name: str, reason: str) -> None:
        self.faults.append(f"{name} in {self.source(name)} {reason}")
