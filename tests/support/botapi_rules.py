"""What Telegram refuses, in the words of its server."""

from typing import Any

Json = dict[str, Any]

REACTIONS = {
    "❤", "👍", "👎", "🔥", "🥰", "👏", "😁", "🤔", "🤯", "😱", "🤬", "😢", "🎉", "🤩",
    "🤮", "💩", "🙏", "👌", "🕊", "🤡", "🥱", "🥴", "😍", "🐳", "❤‍🔥", "🌚", "🌭", "💯",
    "🤣", "⚡", "🍌", "🏆", "💔", "🤨", "😐", "🍓", "🍾", "💋", "🖕", "😈", "😴", "😭",
    "🤓", "👻", "👨‍💻", "👀", "🎃", "🙈", "😇", "😨", "🤝", "✍", "🤗", "🫡", "🎅", "🎄",
    "☃", "💅", "🤪", "🗿", "🆒", "💘", "🙉", "🦄", "😘", "💊", "🙊", "😎", "👾", "🤷‍♂",
    "🤷", "🤷‍♀", "😡",
}  # fmt: skip


class Refusal(Exception):
    """An error reply. Code 0 closes the connection with no reply at all."""

    def __init__(self, code: int, description: str = "", **parameters: int) -> None:
        self.code, self.description, self.parameters = code, description, parameters


def bad(reason: str) -> Refusal:
    return Refusal(400, f"Bad Request: {reason}")


def checked_text(params: Json) -> Json:
    """Checks text and entities. `parse_mode` is not modelled: such text is taken as it is."""
    text = params.get("text", "")
    if not text:
        raise bad("message text is empty")
    if not text.strip():
        raise bad("text must be non-empty")
    if any(0xD800 <= ord(character) <= 0xDFFF for character in text):
        raise bad("text must be encoded in UTF-8")
    if len(text.strip()) > 4096:
        raise bad("message is too long")
    entities = params.get("entities", [])[:100]
    for entity in entities:
        if entity["offset"] + entity["length"] > len(text.encode("utf-16-le")) // 2:
            raise bad("can't parse entities: entity ends after the end of the text")
        if (
            entity["type"] == "text_link"
            and "." not in entity["url"].split("://")[-1].split("/")[0]
        ):
            raise bad(f"entity URL '{entity['url']}' is invalid: Wrong HTTP URL")
    text = text.replace("\t", " ")
    return {"text": text, "entities": entities} if entities else {"text": text.strip()}
