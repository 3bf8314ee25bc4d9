"""Cuts a byte stream into lines, in bounded memory and with no I/O."""


class LineBuffer:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._partial = bytearray()
        self._too_long = False

    def feed(self, chunk: bytes) -> list[bytes | None]:
        """The lines that `chunk` completes. None stands for one that was over the limit."""
        *ends, rest = chunk.split(b"\n")
        lines: list[bytes | None] = []
        for end in ends:
            self._extend(end)
            lines.append(None if self._too_long else bytes(self._partial))
            self._partial.clear()
            self._too_long = False
        self._extend(rest)
        return lines

    def _extend(self, piece: bytes) -> None:
        if self._too_long or len(self._partial) + len(piece) > self._limit:
            self._too_long = True
            self._partial.clear()
        else:
            self._partial += piece
