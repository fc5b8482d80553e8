"""People divided into groups."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.inputs.spec import several
from fairopt.maths.numbers import Ints, Mask, frozen, renumber

UNDECLARED = "(undeclared)"


def respelled(texts: Iterable[str]) -> pd.Series:
    """The same texts in every type of file: TRUE is True, 1.0 is 1, and 1,50 is 1.5.

    A comma before just three digits may part thousands, so it stays.
    """
    text = pd.Series(texts, dtype="str")
    varies = text.str.fullmatch(r"(?i:true|false)|-0|-?\d+(\.\d*0|,\d\d?|,\d{4,})").to_numpy()
    plain = text[varies].str.capitalize().str.replace(",", ".")
    plain = plain.str.replace(r"\.0*$|(\.\d*[1-9])0+$", r"\1", regex=True).replace("-0", "0")
    text[varies] = plain.array
    return text


@dataclass(frozen=True, eq=False)
class Labels:
    """A label a person: `names[codes[i]]`. The names are sorted, so row order leaves no trace.

    A `blank` label stands for an empty or undeclared cell, or for a cross with one.
    """

    codes: Ints
    names: pd.Index
    blank: Mask

    def __post_init__(self) -> None:
        vars(self).update(codes=frozen(self.codes), blank=frozen(self.blank))

    @classmethod
    def alike(cls, people: int) -> "Labels":
        """One group of everyone."""
        names = pd.Index(["everyone"], name="group")
        return cls(np.zeros(people, np.int8), names, np.array([False]))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def sizes(self) -> Ints:
        return frozen(np.bincount(self.codes, minlength=len(self)))

    @cached_property
    def text(self) -> list[str]:
        return [" / ".join(map(str, several(name))) for name in self.names]

    @property
    def title(self) -> str:
        return " × ".join(map(str, self.names.names))

    def without(self, undeclared: tuple[Any, ...]) -> "Labels":
        """The labels with the blank one and the `undeclared` made into one, which comes last."""
        words = respelled([str(label).strip() for label in undeclared]).str.casefold()
        gone = self.blank | respelled(self.text).str.casefold().isin(words).to_numpy()
        if not gone.any():
            return self
        names = pd.Index([*self.names[~gone], UNDECLARED], name=self.names.name)
        code = np.where(gone, len(names) - 1, np.cumsum(~gone) - 1)
        return Labels(code[self.codes], names, np.arange(len(names)) == len(names) - 1)

    def within(self, parts: "Labels") -> Ints:
        """For each of these labels, which cross `parts` with something, the part that has it."""
        part = np.zeros(len(self), np.intp)
        part[self.codes] = parts.codes
        return part

    def cross(self, other: "Labels") -> "Labels":
        pairs, codes = renumber(self.codes.astype(np.int64) * len(other) + other.codes)
        mine, theirs = np.divmod(pairs, len(other))
        sides = self.names[mine], other.names[theirs]
        levels = [side.get_level_values(i) for side in sides for i in range(side.nlevels)]
        blank = self.blank[mine] | other.blank[theirs]
        return Labels(codes, pd.MultiIndex.from_arrays(levels), blank)
