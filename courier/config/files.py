"""Reads the two kinds of settings file. No error quotes a line, which could hold a secret."""

import difflib
import io
from collections.abc import Collection, Hashable
from pathlib import Path
from typing import Any

import yaml
from dotenv.parser import parse_stream

from courier.model.errors import BadSettings
from courier.model.limits import SETTINGS_FILE_BYTES


def read_env(path: Path) -> dict[str, str]:
    """The variables of a dotenv file, with their names in capitals."""
    try:
        text = _read(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadSettings(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    values: dict[str, str] = {}
    for binding in parse_stream(io.StringIO(text, newline=None)):
        source = binding.original.string
        blank_lines = source[: len(source) - len(source.lstrip())].count("\n")
        where = f"{path}, line {binding.original.line + blank_lines}"
        if binding.error or (binding.key and binding.value is None):
            raise BadSettings(f"{where}: write this line as NAME=value, and close any quote.")
        if binding.key and binding.value is not None:
            if (name := binding.key.upper()) in values:
                raise BadSettings(f"{where}: {name} is repeated. Keep one.")
            values[name] = binding.value
    return values


def read_yaml(path: Path) -> dict[str, Any]:
    """A YAML mapping whose scalars are all strings, so that `0123` and `no` stay as typed."""
    try:
        document = yaml.load(_read(path), _StrictLoader)
    except _RepeatedKey as error:
        raise BadSettings(f"{path}, {error} is repeated. Keep one.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        advice = "Check its indentation (no tabs), brackets and quotes."
        if "'@'" in (error.problem or ""):
            advice = "A value cannot start with @, and an @username is no id: use the numeric id."
        raise BadSettings(f"{path}, line {line}: this is not valid YAML. {advice}") from None
    except (yaml.YAMLError, RecursionError):
        raise BadSettings(f"{path} is not YAML text. Save it as UTF-8.") from None
    if document and not isinstance(document, dict):
        raise BadSettings(f"{path} must hold `key: value` lines, with a space after the colon.")
    return document or {}


def unknown_key(path: Path, key: str, known: Collection[str]) -> str:
    close = difflib.get_close_matches(key, known, n=1)
    advice = f"Did you mean {close[0]}?" if close else f"The settings are: {', '.join(known)}."
    return f"{path}: {key} is not a setting. {advice}"


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(SETTINGS_FILE_BYTES + 1)
    except OSError as error:
        raise BadSettings(f"Cannot read {path}: {error.strerror}. Check its mode.") from None
    if len(content) > SETTINGS_FILE_BYTES:
        raise BadSettings(f"{path} is over the limit of 1 MiB. Check that it is the right file.")
    return content


class _RepeatedKey(Exception):
    pass


class _StrictLoader(yaml.BaseLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if (name := str(key.value).lower()) in seen:
                raise _RepeatedKey(f"line {key.start_mark.line + 1}: {key.value}")
            seen.add(name)
        return super().construct_mapping(node, deep)
