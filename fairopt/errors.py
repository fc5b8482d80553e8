"""What can go wrong, and the collecting of faults so that they are reported together."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from typing import Any, NamedTuple

Key = tuple[str | int, ...]


class Fault(NamedTuple):
    """One thing wrong with the input. `key` is the path to the setting that it concerns."""

    cause: str
    key: Key = ()

    def __str__(self) -> str:
        path = "".join(f"[{k}]" if isinstance(k, int) else f".{k}" for k in self.key)
        return f"{path.removeprefix('.')}: {self.cause}" if path else self.cause


class InputError(ValueError):
    """The input is wrong. The message lists every fault with its place."""

    def __init__(self, *faults: Fault | str) -> None:
        self.faults = [Fault(fault) if isinstance(fault, str) else fault for fault in faults]
        super().__init__(*faults)

    def __str__(self) -> str:
        if len(self.faults) == 1:
            return str(self.faults[0])
        return "\n- ".join([f"{len(self.faults)} faults in the input:", *map(str, self.faults)])


class Remedy(NamedTuple):
    """A change to one rule under which a selection was found. No `key` means: drop the rule.

    With a `label`, only that label's bound changes.
    """

    rule: str
    key: str | None = None
    value: str | None = None
    label: str | None = None

    def __str__(self) -> str:
        if self.key is None:
            return f"drop {self.rule}"
        key = self.key if self.label is None else f"{self.key} for {self.label}"
        return f"{key}: {self.value}" + (f" in {self.rule}" if self.rule != self.key else "")


class InfeasibleError(Exception):
    """No selection meets the rules. `cut_short` says why the diagnosis is not `complete`."""

    def __init__(
        self, conflict: Sequence[str] = (), remedies: Sequence[Remedy] = (), cut_short: str = ""
    ) -> None:
        self.conflict, self.remedies = list(conflict), list(remedies)
        self.complete, self.cut_short = not cut_short, cut_short
        super().__init__(conflict, remedies, cut_short)

    def __str__(self) -> str:
        lines = ["No selection meets the rules."]
        if self.conflict:
            lines.append(f"These cannot all hold: {'; '.join(self.conflict)}.")
        if self.remedies:
            lines += ["Any one of these changes works:", *(f"- {r}" for r in self.remedies)]
        if not self.complete:
            lines.append(f"The diagnosis {self.cut_short}: a smaller conflict or change may exist.")
        return "\n".join(lines)


class StoppedError(Exception):
    """The time limit, Ctrl-C or an error in HiGHS came before an answer. There may well be one."""

    @property
    def cause(self) -> str:
        """What happened to the work, to follow its name in a sentence."""
        return f"could not go on ({str(self).rstrip('.')})"


class OutOfTime(StoppedError):
    """It was the time limit."""

    @property
    def cause(self) -> str:
        return "ran out of time"


class Faults(list[Fault]):
    """The faults found so far."""

    @contextmanager
    def at(self, *key: str | int) -> Iterator[None]:
        """Note the faults that the block raises under `key`, and carry on after it.

        A column's fault is noted once, under the first setting that reads the column.
        """
        try:
            yield
        except InputError as error:
            elsewhere = {known.cause for known in self if key and known.key[:1] != key[:1]}
            self += [Fault(f.cause, key + f.key) for f in error.faults if f.cause not in elsewhere]

    def raise_any(self) -> None:
        if self:
            raise InputError(*self)


def nearest(word: Any, choices: Iterable[Any], listed: bool = True) -> str:
    """The end of a message about an unknown name: the nearest known one, or a few of them."""
    if "," in str(word) and listed:
        return "; give several as a list, not with commas in one value"
    names = {str(choice).casefold(): str(choice) for choice in choices}
    if close := get_close_matches(str(word).casefold(), names, n=1):
        return f"; did you mean {names[close[0]]!r}?"
    return f"; known: {some(list(map(repr, names.values())), 12)}" if names and listed else ""


def some(items: Any, most: int = 5) -> str:
    """The first few items, and a count of the rest."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest
