"""YAML to settings, naming the line of each mistake.

A setting's type decides how its text is read, not YAML's guesses: `no`, `007` and `08:00` stay text.
"""

import os.path
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

import msgspec
import yaml
from msgspec import inspect as types

from edgevoice.adapters.mqtt.broker import parse_address
from edgevoice.errors import ConfigError, EdgevoiceError
from edgevoice.names import name_key, suggestion, user_name
from edgevoice.policy.hours import check_entries, parse_hours
from edgevoice.settings import Settings

_NOTHING = {"", "~", "null", "Null", "NULL"}
_TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_PATHS = {"store", "sounds.accept", "sounds.reject", "sounds.armed", "sounds.locked_out"}
_MOST_ITEMS = 100


def parse_settings(text: bytes, source: Path) -> Settings:
    """Relative paths are taken from the folder of `source`."""
    try:
        root = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise ConfigError(_syntax_message(error, source, text)) from error
    except yaml.reader.ReaderError as error:
        line = text.count(b"\n", 0, error.position) + 1
        raise ConfigError(f"{source}, line {line}: this is not text; save the file as UTF-8") from error
    except RecursionError as error:
        raise ConfigError(f"{source} is nested too deeply") from error
    if root is None:
        return Settings()
    settings: Settings = _Reader(source).value(root, types.type_info(Settings), "")
    return settings


def _syntax_message(error: yaml.MarkedYAMLError, source: Path, text: bytes) -> str:
    line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
    if "'\\t'" in str(error.problem):
        return f"{source}{line}: YAML allows no tab here; use spaces"
    if "\N{NO-BREAK SPACE}".encode() in text:
        return f"{source}{line}: this is not valid YAML; retype the no-break spaces that a paste left in it"
    begun = f" ({error.context} from line {error.context_mark.line + 1})" if error.context_mark else ""
    return f"{source}{line}: this is not valid YAML: {error.problem}{begun}"


class _Reader:
    def __init__(self, source: Path) -> None:
        self._source = source

    def value(self, node: yaml.Node, kind: types.Type, key: str) -> Any:
        if isinstance(kind, types.UnionType):
            # An `hours:` whose entries are commented out must not mean "at any hour".
            unset = _is_blank(node) and (node.value or not key.startswith("access."))
            return None if unset else self.value(node, kind.types[0], key)
        if isinstance(kind, types.StructType):
            return self._section(node, kind, key)
        if isinstance(kind, types.DictType):
            return self._by_user(node, kind.value_type, key)
        if isinstance(kind, types.VarTupleType):
            items = node.value if isinstance(node, yaml.SequenceNode) else [node]
            if len(items) > _MOST_ITEMS:
                raise self._mistake(node, f"{key} has more than {_MOST_ITEMS} entries")
            values = tuple(self.value(item, kind.item_type, key) for item in items)
            if _is_hours(key):
                bracketed = isinstance(node, yaml.SequenceNode) and bool(node.flow_style)
                quoted = all(isinstance(item, yaml.ScalarNode) and item.style for item in items)
                with self._blame(node, key):
                    check_entries(values, cut_at_commas=bracketed and not quoted)
            return values
        with self._blame(node, key):
            return self._checked(_scalar(node, kind), key)

    def _section(self, node: yaml.Node, kind: types.StructType, key: str) -> Any:
        fields = {field.name: field.type for field in kind.fields}
        prefix, values = f"{key}." if key else "", {}
        for name, name_node, item in self._entries(node, key):
            if name not in fields:
                hint = (
                    _home_of(name) or suggestion(name, fields) or f"; the keys here are {', '.join(fields)}"
                )
                raise self._mistake(name_node, f"unknown key {prefix + name[:80]!r}{hint}")
            values[name] = self.value(item, fields[name], prefix + name)
        with self._blame(node, key):
            return kind.cls(**values)

    def _by_user(self, node: yaml.Node, kind: types.Type, key: str) -> dict[str, Any]:
        values = {}
        for name, name_node, item in self._entries(node, key, users=True):
            if _is_blank(item):
                raise self._mistake(name_node, f"{key}.{name} needs hours or expires, indented under it")
            values[name] = self.value(item, kind, f"{key}.{name}")
        return values

    def _entries(
        self, node: yaml.Node, key: str, *, users: bool = False
    ) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        if _is_blank(node):
            return
        if not isinstance(node, yaml.MappingNode):
            raise self._mistake(node, f"{key or 'the file'} must hold `key: value` lines")
        lines: dict[str, int] = {}
        for name_node, item in node.value:
            if not isinstance(name_node, yaml.ScalarNode):
                raise self._mistake(name_node, f"a key cannot be {_shown(name_node)}")
            with self._blame(name_node, key):
                name = user_name(name_node.value) if users else name_node.value
            same = name_key(name) if users else name
            if same in lines:
                whole = f"{key}.{name}" if key else name
                raise self._mistake(name_node, f"{whole} is given twice, first on line {lines[same]}")
            lines[same] = name_node.start_mark.line + 1
            yield name, name_node, item

    def _checked(self, value: Any, key: str) -> Any:
        names_a_model = key == "speaker_model" and value not in ("auto", "builtin")
        if key in _PATHS or key.endswith("_file") or names_a_model:
            return str(self._source.absolute().parent / os.path.expanduser(value))  # noqa: PTH111 (never raises)
        if _is_hours(key):
            parse_hours(value)
        if key.startswith("access.") and key.endswith(".uses"):
            raise ValueError(f"a file cannot count uses; run `edgevoice access NAME --uses {value}`")
        if key == "mqtt.broker" and value.lower() != "none":
            parse_address(value)
        return value

    @contextmanager
    def _blame(self, node: yaml.Node, key: str) -> Iterator[None]:
        try:
            yield
        except (ValueError, EdgevoiceError) as error:
            raise self._mistake(node, f"{key}: {error}" if key else str(error)) from error

    def _mistake(self, node: yaml.Node, message: str) -> ConfigError:
        return ConfigError(f"{self._source}, line {node.start_mark.line + 1}: {message}")


def _scalar(node: yaml.Node, kind: types.Type) -> Any:
    text = node.value.strip() if isinstance(node, yaml.ScalarNode) and not _is_blank(node) else ""
    hint = ""
    match kind:
        case types.BoolType():
            if text.lower() in _TRUTHS:
                return _TRUTHS[text.lower()]
            wanted = "true or false"
        case types.IntType(ge=int(least), le=int(most)):
            if re.fullmatch(r"\+?[0-9]{1,18}", text) and least <= int(text) <= most:
                return int(text)
            wanted = f"a whole number from {least} to {most}"
        case types.LiteralType(values=choices):
            if text.lower() in choices:
                return text.lower()
            names = [str(choice) for choice in choices]
            wanted, hint = f"one of {', '.join(names)}", suggestion(text, names)
        case types.DateType():
            try:
                return msgspec.convert(text, date)
            except msgspec.ValidationError:
                wanted = "a date written as year-month-day, such as 2030-12-31"
        case types.StrType(pattern=pattern):
            if text and "\0" not in text and re.search(pattern or "", text):
                return text
            wanted = "a name of letters, digits, - and _" if pattern else "text"
        case _:
            raise TypeError(f"no YAML reading is defined for {kind}")
    raise ValueError(f"expected {wanted}, not {_shown(node)}{hint}")


def _is_hours(key: str) -> bool:
    return key.startswith("access.") and key.endswith(".hours")


def _is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in _NOTHING


def _shown(node: yaml.Node) -> str:
    if isinstance(node, yaml.ScalarNode):
        return "nothing" if _is_blank(node) else repr(node.value[:80])
    return "a list" if isinstance(node, yaml.SequenceNode) else "a section"


def _home_of(name: str) -> str:
    """Say where a real key belongs, since the usual slip is its indentation."""
    for field in msgspec.structs.fields(Settings):
        if field.name == name:
            return "; it belongs at the top level, not indented"
        if name != "enabled" and name in getattr(field.type, "__struct_fields__", ()):
            return f"; it belongs indented under `{field.name}:`"
    return ""
