"""YAML as plain text, lists and keys, with the line of each. The schema gives text its meaning."""

from collections import ChainMap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from fairopt.errors import Fault, Faults, InputError, Key
from fairopt.files.disk import read_text

MOST_BYTES = 10_000_000
MOST_VALUES = 1_000_000  # counting what aliases repeat
MOST_DEPTH = 20
Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Document:
    """`data` keeps every scalar as typed, so NO is not false and 007 is not 7. A blank is None."""

    def __init__(self, path: Path) -> None:
        self.path, self.faults = path, Faults()
        self.blanks: list[Key] = []
        self._lines: dict[Key, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        try:
            events = yaml.parse(read_text(path, MOST_BYTES), Parser)
            starts = (event for event in events if isinstance(event, yaml.NodeEvent))
            documents = [data for event in starts if (data := self._value(event, events, ()))]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cause = ", ".join(filter(None, [error.context, error.problem]))
            raise InputError(f"{path}, line {line}: not valid YAML: {cause}") from None
        except (yaml.YAMLError, UnicodeError) as error:
            raise InputError(f"{path}: not valid YAML: {str(error).splitlines()[0]}") from None
        if len(documents) != 1 or not isinstance(documents[0], dict):
            raise InputError(
                f"{path}: expected one instance, with keys such as candidates and select"
            )
        self.data: dict[str, Any] = documents[0]

    def _value(self, event: Any, events: Iterator[Any], key: Key) -> Any:
        self._lines.setdefault(key, line := event.start_mark.line + 1)
        before, self._values = self._values, self._values + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._refusal(line, f"*{event.anchor} has no complete anchor before it")
            value, size = self._anchors[event.anchor]
            self._values += size
        elif getattr(event, "tag", None) not in (None, "!", "tag:yaml.org,2002:str"):
            raise self._refusal(line, f"tags such as {event.tag} have no meaning in an instance")
        elif isinstance(event, yaml.ScalarEvent):
            value = None if not event.style and event.value in ("", "~", "null") else event.value
        elif len(key) >= MOST_DEPTH:
            raise self._refusal(line, f"nested more than {MOST_DEPTH} deep")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(e, events, (*key, i)) for i, e in enumerate(_members(events))]
        else:
            value = self._mapping(events, key)
        if self._values > MOST_VALUES:
            raise self._refusal(line, f"more than {MOST_VALUES:,} values, counting aliases")
        if event.anchor and not isinstance(event, yaml.AliasEvent):
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, events: Iterator[Any], key: Key) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in _members(events):
            line = event.start_mark.line + 1
            if not isinstance(event, yaml.ScalarEvent):
                raise self._refusal(line, "a key must be plain text")
            if event.value in mapping:
                self.faults.append(Fault(f"given again on line {line}", (*key, event.value)))
            self._lines.setdefault((*key, event.value), line)
            start = next(events)
            mapping[event.value] = self._value(start, events, (*key, event.value))
            if mapping[event.value] is None and getattr(start, "value", None) == "":
                self.blanks.append((*key, event.value))
        return _merged(mapping)

    def _refusal(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}")

    def line(self, key: Key) -> int:
        """The line of a key, or of the nearest one around it; 0 if the file has none."""
        return next(
            (self._lines[key[:i]] for i in range(len(key), 0, -1) if key[:i] in self._lines), 0
        )

    def placed(self, fault: Fault) -> str:
        line = self.line(fault.key)
        return f"{self.path}{f', line {line}' if line else ''}: {fault}"


def _members(events: Iterator[Any]) -> Iterator[Any]:
    while not isinstance(event := next(events), yaml.CollectionEndEvent):
        yield event


def _merged(mapping: dict[str, Any]) -> dict[str, Any]:
    """YAML's merge key: `<<` names mappings to take keys from, and the earlier ones win."""
    sources = mapping.get("<<")
    sources = sources if isinstance(sources, list) else [sources]
    if not all(isinstance(source, dict) for source in sources):
        return mapping
    del mapping["<<"]
    return dict(ChainMap(mapping, *sources))
