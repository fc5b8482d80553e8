"""What letters, reports and plots call a column or a label."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from fairopt.inputs.cells import fold
from fairopt.inputs.spec import several
from fairopt.inputs.spellings import VARIES, WORDS, as_seen, respelled
from fairopt.summary import spaced


def key_of(name: Any) -> str:
    """Yes and TRUE are one label here, but 1 is another, since these words hold in all columns."""
    text = as_seen(fold(name))
    text = respelled([text])[0].casefold() if re.fullmatch(VARIES, text) else text
    return {"1": "yes", "0": "no"}[WORDS[text]] if text in WORDS else text


@dataclass(frozen=True, eq=False)
class Words:
    given: Mapping[Any, str] = field(default_factory=dict)

    @cached_property
    def _by_key(self) -> dict[str, str]:
        return {key_of(name): words for name, words in self.given.items()}

    def of(self, name: Any, otherwise: str) -> str:
        return self._by_key.get(key_of(name), otherwise) if self.given else otherwise

    def column(self, names: Any) -> str:
        """One name, or several crossed."""
        return " and ".join(self.of(name, spaced(name)) for name in several(names))

    def title(self, title: str) -> str:
        """That of some `Labels`."""
        return " × ".join(self.of(name, spaced(name)) for name in str(title).split(" × "))

    def label(self, label: Any) -> str:
        """One label, or several crossed."""
        parts = label if isinstance(label, tuple) else str(label).split(" / ")
        return self.of(label, " / ".join(self.of(part, str(part)) for part in parts))

    def formula(self, text: str) -> str:
        def renamed(match: re.Match) -> str:
            if name := match["name"] or match["header"]:
                return self.of(name, match[0])
            return f'"{self.of(match["label"], match["label"])}"'

        parts = (
            r"""column\(["'](?P<header>[^"']+)["']\)|(?P<mark>["'])(?P<label>.*?)(?P=mark)|"""
            + r"""\b(?P<name>[^\W\d]\w*)"""
        )
        return re.sub(parts, renamed, text)


AS_NAMED = Words()
