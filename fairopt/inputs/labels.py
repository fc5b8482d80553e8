"""People divided into groups."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.inputs.spec import several
from fairopt.inputs.spellings import BETWEEN_ANSWERS, YES_NO, answers, meanings
from fairopt.maths.numbers import Ints, Mask, frozen, renumber

UNDECLARED = "(undeclared)"
NUMBER_OR_ANSWERS = re.compile(r"-?\d+,\d+")


def text_of_label(label: Any) -> str:
    """Crossed labels are joined."""
    return " / ".join(map(str, several(label)))


@dataclass(frozen=True, eq=False)
class Labels:
    """A label a person: `names[codes[i]]`. The names are sorted, so row order leaves no trace.

    A `blank` label stands for an empty or undeclared cell, or for a cross with one.
    The `decimal` mark, if it is known, settles whether 1,20 is a number or two answers.
    """

    codes: Ints
    names: pd.Index
    blank: Mask
    decimal: str | None = None

    def __post_init__(self) -> None:
        vars(self).update(codes=frozen(self.codes), blank=frozen(self.blank))

    @classmethod
    def alike(cls, people: int) -> Labels:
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
        return list(map(text_of_label, self.names))

    @property
    def title(self) -> str:
        return " × ".join(map(str, self.names.names))

    @cached_property
    def _meanings(self) -> list[pd.Series]:
        """Those of the labels, for each of the columns that they cross."""
        levels = (self.names.get_level_values(i) for i in range(self.names.nlevels))
        return [meanings(list(map(str, level))) for level in levels]

    def meaning(self, value: Any) -> Mask:
        """Which labels a value means, however each of them is spelled."""
        return self._beyond_doubt(self._spelling(value), value)

    def _spelling(self, value: Any) -> Mask:
        """As `meaning`, with a comma taken for a decimal mark."""
        text, levels = text_of_label(value).strip(), self._meanings
        parts = text.split(" / ") if len(levels) > 1 else [text]
        if len(parts) != len(levels):
            return np.array([label.lower() == text.lower() for label in self.text])
        return np.logical_and.reduce(list(map(_same, levels, meanings(parts))))

    def _beyond_doubt(self, same: Mask, value: Any) -> Mask:
        """Without the labels that are the `same` only if their comma is a decimal mark."""
        if self.decimal == "," or not self.lists_answers:
            return same
        same, given = same.copy(), text_of_label(value).strip().split(" / ")
        for i in np.flatnonzero(same):
            parts = self.text[i].split(" / ")
            same[i] = all(part in given for part in filter(NUMBER_OR_ANSWERS.fullmatch, parts))
            if not same[i] and self.decimal is None:
                raise InputError(
                    f"column {self.title!r}: {self.text[i]!r} may be the number {value}, or "
                    'several answers; write decimal: "," for the number, or "." for answers'
                )
        return same

    @cached_property
    def lists_answers(self) -> bool:
        """Whether any label could be a list of answers."""
        return self.names.dtype.kind not in "biuf" and bool(
            re.search(rf"""{BETWEEN_ANSWERS}|["'“”„‘‚«»{{([]""", "".join(self.text))
        )

    @cached_property
    def _answers(self) -> pd.Series:
        return answers(self.text)

    def listing(self, value: Any) -> Mask:
        """Which labels have a value among their answers, or as their only one."""
        wanted = answers([text_of_label(value).strip()])[0]
        listed = self._answers.str.contains(wanted, regex=False).to_numpy()
        return (listed | self._beyond_doubt(self._spelling(value) & ~listed, value)) & ~self.blank

    def alone(self, value: Any) -> Mask:
        """Which labels have a value as their only answer, as "Carer;" and ["Carer"] do."""
        text, same = text_of_label(value).strip(), self.meaning(value)
        if not self.lists_answers or NUMBER_OR_ANSWERS.fullmatch(text):
            return same
        return same | (self._answers == answers([text])[0]).to_numpy()

    def with_unused(self, labels: list[str]) -> Labels:
        """With some more at the end, which nobody has."""
        names = pd.Index([*self.text, *labels], name=self.title)
        return replace(self, names=names, blank=np.append(self.blank, [False] * len(labels)))

    def without(self, undeclared: tuple[Any, ...]) -> Labels:
        """The labels with the blank one and the `undeclared` made into one, which comes last."""
        gone = np.logical_or.reduce([self.blank, *map(self.meaning, undeclared)])
        if not gone.any():
            return self
        names = pd.Index([*self.names[~gone], UNDECLARED], name=self.names.name)
        code = np.where(gone, len(names) - 1, np.cumsum(~gone) - 1)
        blank = np.arange(len(names)) == len(names) - 1
        return Labels(code[self.codes], names, blank, self.decimal)

    def within(self, parts: Labels) -> Ints:
        """For each of these labels, which cross `parts` with something, the part that has it."""
        part = np.zeros(len(self), np.intp)
        part[self.codes] = parts.codes
        return part

    def cross(self, other: Labels) -> Labels:
        pairs, codes = renumber(self.codes.astype(np.int64) * len(other) + other.codes)
        mine, theirs = np.divmod(pairs, len(other))
        sides = self.names[mine], other.names[theirs]
        levels = [side.get_level_values(i) for side in sides for i in range(side.nlevels)]
        blank = self.blank[mine] | other.blank[theirs]
        return Labels(codes, pd.MultiIndex.from_arrays(levels), blank, self.decimal)


def _same(labels: pd.Series, wanted: str) -> Mask:
    """Failing the same meaning, T and F count in a column of yes and no, and 1e3 is 1000."""
    if (same := (labels == wanted).to_numpy()).any():
        return same
    letters = labels[labels.str.fullmatch("[a-z]")]
    initials = letters.isin(YES_NO).all() if wanted.isdigit() else labels.isin([*YES_NO, ""]).all()
    if wanted in YES_NO and initials:
        return (labels.map(YES_NO) == YES_NO[wanted]).to_numpy()
    with suppress(ValueError):
        if abs(number := float(wanted)) < 1e15:
            return (pd.to_numeric(labels, errors="coerce") == number).to_numpy()
    return same
