"""Plans the Bot API calls that carry one outgoing message."""

from dataclasses import dataclass, replace
from pathlib import Path

import filetype

from courier.model.errors import Refused
from courier.model.messages import Json
from courier.model.transport import Outgoing
from courier.transports.telegram.markdown import render
from courier.transports.telegram.splitting import split
from courier.transports.telegram.styled import Styled

_CAPTION_UNITS = 1024
_PHOTO_BYTES = 10 * 2**20
_STILL_PICTURES = ("image/jpeg", "image/png", "image/webp")


@dataclass(frozen=True)
class Call:
    method: str
    params: Json
    file: Path | None = None

    @property
    def file_field(self) -> str:
        return self.method.removeprefix("send").lower()


def plan(outgoing: Outgoing) -> list[Call]:
    styled = render(outgoing.text)
    calls = _with_file(outgoing.file, styled) if outgoing.file else _texts(styled)
    if not calls:
        raise Refused("Nothing of the text is visible. Send some words.")
    if outgoing.reply_to:
        reply = {"message_id": message_id(outgoing.reply_to), "allow_sending_without_reply": True}
        calls[0] = replace(calls[0], params=calls[0].params | {"reply_parameters": reply})
    return calls


def message_id(ref: str) -> int:
    return int(ref.split(":")[1])


def _texts(styled: Styled) -> list[Call]:
    return [Call("sendMessage", _text_params(piece)) for piece in split(styled)]


def _text_params(piece: Styled) -> Json:
    return {
        "text": piece.text,
        "entities": piece.wire_entities() or None,
        # For a preview Telegram would fetch the link, which may be private or work only once.
        "link_preview_options": {"is_disabled": True},
    }


def _with_file(file: Path, caption: Styled) -> list[Call]:
    match split(caption, _CAPTION_UNITS):
        case [short]:
            params = {"caption": short.text, "caption_entities": short.wire_entities() or None}
            return [Call(_method_for(file), params, file)]
    return [Call(_method_for(file), {}, file), *_texts(caption)]


def _method_for(file: Path) -> str:
    mime = filetype.guess_mime(file) or ""
    if mime in _STILL_PICTURES and file.stat().st_size <= _PHOTO_BYTES:
        return "sendPhoto"
    return {"video": "sendVideo", "audio": "sendAudio"}.get(mime.partition("/")[0], "sendDocument")
