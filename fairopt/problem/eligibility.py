"""Which rows may be selected at all, and what each of the others lacks."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, model_validator

from fairopt.errors import Faults, InputError, Key
from fairopt.inputs.cells import fold
from fairopt.inputs.clauses import Clauses
from fairopt.inputs.formulas import Formula
from fairopt.inputs.spec import Label, Spec
from fairopt.inputs.spellings import meanings
from fairopt.inputs.syntax import column_in, parse, without_comments
from fairopt.inputs.table import Table
from fairopt.inputs.where import Conditions, OneOf, each_match, in_words
from fairopt.inputs.words import AS_NAMED, Words
from fairopt.maths.numbers import Ints, Mask, crossed
from fairopt.problem.computed import Computation, Computed
from fairopt.summary import count, listing

YES = OneOf(("yes",))


class Requirement(Spec):
    """An entry of `eligible`."""

    name: Label | None = Field(default=None, description="What the applicant reads.")
    test: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, description="A formula that gives yes or no."
    )
    where: Conditions | None = Field(default=None, description="Conditions on columns.")

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if bool(self.test) == bool(self.where):
            raise ValueError("give either test (a formula) or where (conditions on columns)")
        return self


class Hurdle(NamedTuple):
    """The rows that are not known to fail a requirement, and how to state it in some words.

    `formula` is that of a test or a yes/no column, which may have parts.
    """

    met: Mask
    stated: Callable[[Words], str]
    name: str | None = None
    formula: ast.expr | None = None

    def text(self, words: Words = AS_NAMED) -> str:
        return self.name or self.stated(words)


class Eligibility:
    """A row may lack the value that one requirement needs, if another rules it out anyway."""

    def __init__(self, table: Table, eligible: Any, computed: Computed, faults: Faults) -> None:
        self._table, self._computed = table, set(map(fold, computed.names))
        self._clauses = Clauses(computed.formulas, table)
        self._later: list[tuple[Key, Callable[[Mask], Any]]] = []
        self.hurdles: list[Hurdle] = []
        self.notes: list[str] = []
        known = len(faults)
        for key, entry in _entries(eligible):
            with faults.at(*key):
                self.hurdles += self._hurdles(key, entry)
        self.fit = np.logical_and.reduce(
            [np.ones(len(table), bool), *(h.met for h in self.hurdles)]
        )
        for key, require_values in self._later if len(faults) == known else ():
            with faults.at(*key):
                require_values(self.fit)
        self._later.clear()
        with faults.at("eligible"):
            if not self.fit.any():
                raise InputError("nobody is eligible")
        if len(faults) > known:
            self.hurdles, self.fit = [], np.ones(len(table), bool)

    def _hurdles(self, key: Key, entry: Any) -> list[Hurdle]:
        if isinstance(entry, Mapping):
            return list(self._conditions(key, entry))
        if not isinstance(entry, Requirement):
            return [self._yes_or_no(entry)]
        found = (
            [self._test(key, entry.test)]
            if entry.test
            else list(self._conditions(key, entry.where or {}))
        )
        if entry.name is None:
            return found
        return [
            Hurdle(np.logical_and.reduce([h.met for h in found]), found[0].stated, str(entry.name))
        ]

    def _yes_or_no(self, column: Any) -> Hurdle:
        table = self._table
        if not table.has(column) and set(str(column)) & set("<>="):
            raise InputError(f"write a formula as a list with a test: [{{test: {column}}}]")
        values = table.chances(column).values
        table.refuse(table.header(column), (values % 1 != 0, "not 0/1 or yes/no: {}"))
        return Hurdle(values == 1, partial(in_words, column, YES), formula=self._named(column))

    def _test(self, key: Key, text: str) -> Hurdle:
        formula, table = Formula(text, self._table), self._table
        values = formula.values
        if len(rows := np.flatnonzero((values != 0) & (values != 1) & ~np.isnan(values))):
            raise InputError(
                f"{text!r} gives {values[rows[0]]:g} in {table.place(rows[:1])}, and a test must "
                "give yes or no; compare it with something"
            )
        self._later.append((key, Computation(key, formula, table, slice(None)).require_numbers))
        text = without_comments(text)
        column = column_in(parse(text))
        stated = partial(_test_in, text) if column is None else partial(in_words, column, YES)
        return Hurdle(values != 0, stated, formula=parse(text))

    def _conditions(self, key: Key, conditions: Mapping[Any, Any]) -> Iterator[Hurdle]:
        """A computed column that has no number is reported with its formula."""
        table, given = self._table, {}
        for column, met in each_match(table, conditions).items():
            if fold(column) in self._computed:
                met = met | ~table.has_number(column)
            else:
                given[column] = conditions[column]
            formula = self._named(column) if _means_yes(conditions[column]) else None
            yield Hurdle(met, partial(in_words, column, conditions[column]), formula=formula)
        self._later.append((key, partial(each_match, table, given)))
        for column, wanted in given.items():
            if blank := wanted.blanks(table, column) // table.copies:
                rows = count(blank, "row is", "rows are")
                self.notes.append(f"{rows} ineligible for a blank {column}.")

    def _named(self, column: Any) -> ast.expr | None:
        """A computed column, as a formula would name it."""
        call = ast.Call(ast.Name("column"), [ast.Constant(str(column))])
        return call if fold(column) in self._computed else None

    @cached_property
    def parts(self) -> list[Hurdle]:
        """The hurdles as people are told them: a formula with no name goes clause by clause."""
        return [part for hurdle in self.hurdles for part in self._parts_of(hurdle)]

    def _parts_of(self, hurdle: Hurdle) -> Iterator[Hurdle]:
        if hurdle.formula is None:
            yield hurdle
            return
        for clause in self._clauses.of(hurdle.formula):
            values = Formula(ast.unparse(clause), self._table.view()).values
            yield Hurdle(hurdle.met | (values != 0), partial(self._clauses.stated, clause))

    def misses(self, rows: Ints) -> tuple[Ints, Ints]:
        """How many requirements each of some rows fails, and a code for which they are."""
        return _misses(self.hurdles, rows)

    def failed(self, rows: Ints) -> pd.Series:
        """What each of some rows fails, if anything."""
        return _described(self.hurdles, rows, _listed)

    def told(self, rows: Ints, words: Words) -> pd.Series:
        """The same, as a clause of a letter."""
        return _described(self.parts, rows, partial(_clause, words))


def _misses(hurdles: list[Hurdle], rows: Ints) -> tuple[Ints, Ints]:
    number, kind = np.zeros((2, len(rows)), np.intp)
    for hurdle in hurdles:
        fails = ~hurdle.met[rows]
        number, kind = number + fails, crossed(kind, fails)
    return number, kind


def _described(hurdles: list[Hurdle], rows: Ints, text: Callable[[list[Hurdle]], str]) -> pd.Series:
    _, examples, kind = np.unique(_misses(hurdles, rows)[1], return_index=True, return_inverse=True)
    failing = ([h for h in hurdles if not h.met[row]] for row in rows[examples])
    return pd.Series([text(some) if some else None for some in failing], dtype="str").take(kind)


def _means_yes(wanted: Any) -> bool:
    return isinstance(wanted, OneOf) and meanings(list(map(str, wanted.values))).tolist() == ["1"]


def _entries(eligible: Any) -> list[tuple[Key, Any]]:
    if not isinstance(eligible, tuple):
        return [(("eligible",), eligible)] if eligible else []
    return [(("eligible", i, "test" if e.test else "where"), e) for i, e in enumerate(eligible)]


def _test_in(formula: str, words: Words) -> str:
    """In brackets, if it could be misread beside another requirement."""
    text = words.formula(formula)
    return f"({text})" if " or " in formula or " if " in formula else text


def _listed(hurdles: Sequence[Hurdle]) -> str:
    return " and ".join(dict.fromkeys(hurdle.text() for hurdle in hurdles))


def _clause(words: Words, hurdles: Sequence[Hurdle]) -> str:
    names = list(dict.fromkeys(f'"{hurdle.name}"' for hurdle in hurdles if hurdle.name))
    others = list(dict.fromkeys(hurdle.stated(words) for hurdle in hurdles if not hurdle.name))
    clauses = []
    if names:
        clauses.append(f"you did not meet the requirement{'s' * (len(names) > 1)} {listing(names)}")
    if others:
        clauses.append(f"it was required that {' and '.join(others)}")
    return ", and ".join(clauses)
