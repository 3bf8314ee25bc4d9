"""Turns words as people type them into a full-text query in which nothing is syntax."""

import re


def all_words(text: str) -> str:
    """An FTS5 expression that needs every word. Empty if there is no letter or digit."""
    words = [word for word in _words(text) if re.search(r"[^\W_]", word)]
    return " ".join('"{}"'.format(word.replace('"', '""')) for word in words)


def punctuated(text: str) -> list[str]:
    """The words that must also be found as typed, since the index drops punctuation."""
    return [word.casefold() for word in _words(text) if re.search(r"[\W_]", word)]


def _words(text: str) -> list[str]:
    return text.replace("\0", " ").split()
