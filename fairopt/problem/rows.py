"""What every rule comes down to: bounds on sums over the selected people."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from decimal import Decimal, localcontext
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.maths.numbers import EXACT, Floats, Ints, Mask, decimal, ranges, renumber

FEW = 256


@dataclass(frozen=True, eq=False)
class Numbers:
    """A number a person. `typed` holds the originals where a float may have lost digits."""

    values: Floats
    typed: pd.Series | None = None

    def exact(self, people: Ints) -> list[Decimal]:
        source = self.values[people] if self.typed is None else self.typed.iloc[people]
        return list(map(decimal, source.tolist()))

    def only(self, inside: Mask) -> "Numbers":
        """The same numbers for those `inside`, and 0 for the rest."""
        typed = None if self.typed is None else self.typed.astype("str").where(inside, "0")
        return Numbers(np.where(inside, self.values, 0), typed)

    @cached_property
    def whole(self) -> bool:
        """Whether these are integers so small that floats add them exactly."""
        return bool((self.values == np.rint(self.values)).all() and abs(self.values).sum() < 1e13)


@dataclass(frozen=True, eq=False)
class Tally:
    """`size` sums over the selected: entry i adds `weight[i]`, or 1, to the sum `part[i]`.

    Entry i is person i, or else person `member[i]`, which lets one person join several sums.
    """

    part: Ints
    size: int
    weight: Numbers | None = None
    member: Ints | None = None

    @property
    def whole(self) -> bool:
        return self.weight is None or self.weight.whole

    @cached_property
    def counts(self) -> bool:
        """Whether it only counts people, for or against."""
        return self.weight is None or self.whole and abs(self.weight.values).max(initial=0) <= 1

    @property
    def coarse(self) -> bool:
        """Whether it splits people into few parts, or large ones: groups, not households."""
        return self.member is None and self.size <= max(FEW, len(self.part) / 20)

    def entries(self, people: Ints) -> tuple[Ints, Ints]:
        """The entries of `people`, and for each the position of its person in `people`."""
        if self.member is None:
            return people, np.arange(len(people))
        position = np.full(max(self.member.max(initial=0), people.max(initial=0)) + 1, -1)
        position[people] = np.arange(len(people))
        entry = np.flatnonzero(position[self.member] >= 0)
        return entry, position[self.member[entry]]

    def weights(self, entry: Ints) -> Floats:
        return np.ones(len(entry)) if self.weight is None else self.weight.values[entry]

    def exact_weights(self, entry: Ints) -> list[Decimal]:
        return [Decimal(1)] * len(entry) if self.weight is None else self.weight.exact(entry)


@dataclass(frozen=True, eq=False)
class Pick:
    """A selection: each of `people` once, or `amounts` of people just like them."""

    people: Ints
    amounts: Floats | None = None
    _totals: dict[Tally, tuple[Floats, Floats]] = field(default_factory=dict, init=False)

    def totals(self, tally: Tally) -> tuple[Floats, Floats]:
        """The sums in floats, and a bound on the rounding in each."""
        if tally not in self._totals:
            entry, position = tally.entries(self.people)
            part = tally.part[entry]
            added = tally.weights(entry) * (1 if self.amounts is None else self.amounts[position])
            noise = np.zeros(tally.size)
            if not tally.whole:
                noise += np.bincount(part, abs(added), tally.size) * 2e-16 * (len(entry) + 4)
            self._totals[tally] = np.bincount(part, added, tally.size).astype(float), noise
        return self._totals[tally]

    def exact(self, tally: Tally, parts: Ints) -> np.ndarray:
        """Some of the sums, as fractions."""
        if tally.whole:
            return np.array([Fraction(v) for v in self.totals(tally)[0][parts].tolist()], object)
        entry, position = tally.entries(self.people)
        wanted = np.isin(tally.part[entry], parts)
        entry, position = entry[wanted], position[wanted]
        amounts = np.ones(len(entry)) if self.amounts is None else self.amounts[position]
        sums: defaultdict[int, Decimal] = defaultdict(Decimal)
        with localcontext(EXACT):
            added = zip(tally.exact_weights(entry), amounts.astype(int).tolist())
            for part, (weight, amount) in zip(tally.part[entry].tolist(), added):
                sums[part] += weight * amount
        return np.array([Fraction(sums[part]) for part in parts.tolist()], object)


@dataclass(frozen=True, eq=False)
class Unknowns:
    """Variables other than people: the level of a parity band, or a user's own `variables`."""

    lower: Floats
    upper: Floats
    integer: Mask
    variables: Sequence[Any] = ()


class Link(NamedTuple):
    """How unknowns enter rows: a tally whose members are unknowns."""

    unknowns: Unknowns
    tally: Tally


@dataclass(frozen=True, eq=False)
class Rows:
    """lower ≤ Σ coefficient · tally (+ unknowns) ≤ upper, for each sum of the first tally.

    A bound is one fraction or an array of them, infinite where there is none. A tally with a
    single sum enters every row.
    """

    name: str
    terms: Sequence[tuple[Fraction | int, Tally]]
    lower: Any = -math.inf
    upper: Any = math.inf
    link: Link | None = None

    @property
    def size(self) -> int:
        return self.terms[0][1].size

    @property
    def counts(self) -> bool:
        return all(tally.counts and tally.member is None for _, tally in self.terms)

    @property
    def whole(self) -> bool:
        """Whether each row is a plain sum of integers."""
        (coefficient, tally), *others = self.terms
        return coefficient == 1 and tally.whole and not others and self.link is None

    @cached_property
    def exact_bounds(self) -> tuple[np.ndarray, ...]:
        return tuple(
            np.broadcast_to(np.array(b, object), self.size) for b in (self.lower, self.upper)
        )

    @cached_property
    def bounds(self) -> tuple[Floats, ...]:
        """The bounds as floats, rounded inward to integers where the rows are whole."""

        def floats(bound: Any, inward: Any) -> Floats:
            exact = np.atleast_1d(np.array(bound, object))
            rounded = [inward(b) if self.whole and abs(b) != math.inf else b for b in exact]
            return np.broadcast_to(np.array(rounded, float), self.size)

        return floats(self.lower, math.ceil), floats(self.upper, math.floor)

    def activity(self, *picks: Pick) -> tuple[Floats, Floats]:
        """The rows' values without unknowns, and a bound on the rounding in each."""
        value, noise = np.zeros(self.size), np.zeros(self.size)
        for pick in picks:
            for coefficient, tally in self.terms:
                total, rounding = pick.totals(tally)
                value += float(coefficient) * total
                if not self.whole:
                    noise += abs(float(coefficient)) * (rounding + 1e-15 * abs(total))
        return value, noise

    def exact_activity(self, rows: Ints, *picks: Pick) -> np.ndarray:
        parts = (c * p.exact(tally, rows % tally.size) for c, tally in self.terms for p in picks)
        return sum(parts, np.zeros(len(rows), object))

    def entries(self, people: Ints) -> tuple[Ints, Ints, Floats]:
        """The matrix for distinct `people`: each entry's row, position in `people`, and weight."""
        parts = []
        for coefficient, tally in self.terms:
            entry, position = tally.entries(people)
            row, weight = tally.part[entry], float(coefficient) * tally.weights(entry)
            if tally.size < self.size:
                row = np.tile(np.arange(self.size), len(entry))
                position, weight = position.repeat(self.size), weight.repeat(self.size)
            parts.append((row, position, weight))
        row, position, weight = map(np.concatenate, zip(*parts))
        return row, position, weight

    def allow(self, pick: Pick, leaving: Ints, entering: Ints) -> Mask:
        """Which single swaps surely keep to the rows, which `pick` meets."""
        people, member = np.unique(np.concatenate([leaving, entering]), return_inverse=True)
        row, position, weight = self.entries(people)
        by_person, sizes = np.argsort(position), np.bincount(position, minlength=len(people))
        move = np.repeat(np.arange(len(member)), sizes[member])
        entry = by_person[ranges((np.cumsum(sizes) - sizes)[member], sizes[member])]
        enters, swap = np.divmod(move, len(leaving))
        pairs, pair = np.unique(swap * self.size + row[entry], return_inverse=True)
        freed, taken = (np.bincount(pair, weight[entry] * (enters == side)) for side in (0, 1))
        swap, row = np.divmod(pairs, self.size)
        (value, noise), (lower, upper) = self.activity(pick), self.bounds
        after = value[row] + taken - freed
        doubt = 0 if self.whole else 2 * noise[row] + 1e-14 * (abs(taken) + abs(freed))
        risky = (taken != freed) & (np.minimum(after - lower[row], upper[row] - after) < doubt)
        return np.bincount(swap, risky, len(leaving)) == 0

    def broken(self, *picks: Pick, unknowns: Pick | None = None) -> Ints:
        """The rows that the picks together break, in exact arithmetic."""
        value, noise = self.activity(*picks)
        if self.link and unknowns:
            total, rounding = unknowns.totals(self.link.tally)
            value, noise = value + total, noise + rounding + 1e-15 * abs(total)
        lower, upper = self.bounds
        slack = np.minimum(value - lower, upper - value)
        broken = slack < 0
        if not self.whole and len(close := np.flatnonzero(abs(slack) <= 2 * noise)):
            exact = self.exact_activity(close, *picks)
            if self.link and unknowns:
                exact += unknowns.exact(self.link.tally, close)
            lower, upper = (bound[close] for bound in self.exact_bounds)
            broken[close] = (exact < lower) | (exact > upper)
        return np.flatnonzero(broken)


def cells(families: Sequence[Rows], people: Ints) -> Ints:
    """A number for each of `people`, shared by those whom the rows cannot tell apart."""
    cell: Ints = np.zeros(len(people), np.intp)
    for tally in dict.fromkeys(tally for rows in families for _, tally in rows.terms):
        codes = []
        if tally.member is not None:
            entry, position = tally.entries(people)
            codes.append(_kinds(tally, entry, position, len(people)))
        else:
            if tally.size > 1:
                codes.append(tally.part[people])
            if tally.weight is not None:
                weight = tally.weight.values[people]
                whole = (weight + 1).astype(np.intp) if tally.counts else None
                codes.append(np.unique_inverse(weight)[1] if whole is None else whole)
        for code in codes:
            cell = renumber(cell * (code.max(initial=0) + 1) + code)[1]
    return cell


def _kinds(tally: Tally, entry: Ints, position: Ints, people: int) -> Ints:
    """A number a person, shared by those with the same entries in a tally."""
    entries = defaultdict(list)
    for i, *what in zip(*(a.tolist() for a in (position, tally.part[entry], tally.weights(entry)))):
        entries[i].append(tuple(what))
    kinds: dict[tuple, int] = {}
    code = np.zeros(people, np.intp)
    for i in sorted(entries):
        code[i] = kinds.setdefault(tuple(sorted(entries[i])), len(kinds) + 1)
    return code
