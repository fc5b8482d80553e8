"""Who is who in a table: its computed columns, its people, their offers, and who is eligible."""

from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import Faults, InputError, nearest, some
from fairopt.inputs.formulas import Formula
from fairopt.inputs.labels import Labels, respelled
from fairopt.inputs.spec import LARGEST, several
from fairopt.inputs.table import Table
from fairopt.inputs.tickets import TieLottery
from fairopt.inputs.where import in_words, matches, named
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask, frozen, marking, renumber
from fairopt.problem.settings import Settings
from fairopt.rules.places import one_offer
from fairopt.rules.rows import Rows
from fairopt.summary import count

KEYS = "id", "columns", "eligible", "offer", "decimal"  # the settings that a roster depends on


def as_index(ids: Any) -> pd.Index:
    """One id or many."""
    return ids if isinstance(ids, pd.Index) else pd.Index(several(ids), tupleize_cols=False)


class Roster:
    """The eligible rows are the choices, and those who have one are the people, named by `ids`.

    `source` is the table as given, `table` has the computed columns too, and `eligible` has only
    the eligible `rows`. Row r belongs to `everyone[owner[r]]`; `people` says who of everyone is
    eligible. `met` says which rows meet each condition of eligibility, by its words.
    """

    def __init__(self, source: Table, settings: Settings, faults: Faults) -> None:
        self.source, self.table = source, source.view(decimal=settings.decimal)
        formulas = self._compute(settings.columns, faults)
        self.everyone, self.owner = pd.RangeIndex(len(source), name="id"), np.arange(len(source))
        self.offer_of_row: Labels | None = None
        self._has_id_column = settings.id is not None or self.table.has("id")
        self.named = False  # whether the ids could be read
        with faults.at("id"):
            self._identify(settings, faults)
            self.named = True
        self.met: dict[str, Mask] = {}
        self.notes: list[str] = []
        with faults.at("eligible"):
            self._screen(settings.eligible, formulas)
        fit = np.logical_and.reduce([np.ones(len(source), bool), *self.met.values()])
        for name, formula in formulas.items():
            known = len(faults)
            with faults.at("columns", name):
                self._require_numbers(formula, fit)
            if len(faults) > known:  # so that the column's users do not report it again
                self.table = self.table.with_column(name, 1)

        self.rows, self.people, person = self._people(np.flatnonzero(fit))
        self.ids = (
            self.everyone[self.people] if len(self.people) < len(self.everyone) else self.everyone
        )
        self.choices = Choices(frozen(person), len(self.people))
        self.eligible = self.table.only(self.rows, self.choices)

    def _compute(self, columns: dict[str, str], faults: Faults) -> dict[str, Formula]:
        formulas = {}
        for name, text in columns.items():
            values: Any = 1  # should the formula be faulty, so that its users find a column
            with faults.at("columns", name):
                if self.table.has(name):
                    raise InputError(f"{self.table.source} has a column {name!r} already")
                formulas[name] = Formula(text, self.table)
                values = np.where(
                    abs(formulas[name].values) < LARGEST, formulas[name].values, np.nan
                )
                if (abs(np.nan_to_num(values)) < 1e15).all() and not (values % 1 > 0).any():
                    values = pd.array(values, "Int64")
            if not self.table.has(name):
                self.table = self.table.with_column(name, values)
        return formulas

    def _require_numbers(self, formula: Formula, needed: Mask) -> None:
        if len(rows := np.flatnonzero(needed & ~(abs(formula.values) < LARGEST))):
            lacking = [
                repr(name) for name, usable in formula.sources.items() if not usable[rows].all()
            ]
            why = f", where {some(lacking)} has no usable value" if lacking else ""
            raise InputError(
                f"{formula.text!r} gives no finite number in {self.table.place(rows)}{why}"
            )

    def _identify(self, settings: Settings, faults: Faults) -> None:
        table, ids = self.table, self.table.ids(settings.id, distinct=settings.offer is None)
        if settings.offer is None:
            self.everyone = ids
            return
        if not table.names_rows(settings.id):
            raise InputError("offer needs a column of ids, to tell which rows are one person's")
        self.owner, everyone = ids.factorize()
        self.everyone = everyone.rename(ids.name)
        with faults.at("offer"):
            offers = self.offer_of_row = table.labels(settings.offer)
            pairs = renumber(self.owner * len(offers) + offers.codes)[1]
            twice = "an id has the same offer twice: {}"
            table.refuse(table.header(settings.offer), (np.bincount(pairs)[pairs] > 1, twice))

    def _screen(self, eligible: Any, formulas: dict[str, Formula]) -> None:
        table = self.table
        if isinstance(eligible, str):
            values = table.chances(eligible).values
            table.refuse(table.header(eligible), (values % 1 != 0, "not 0/1 or yes/no: {}"))
            met = {in_words(eligible, ("yes",)): values == 1}
        else:
            conditions = dict(eligible or {})
            self._require_formulas_of(conditions, formulas)
            found = matches(table, conditions) if conditions else {}
            met = {in_words(column, conditions[column]): rows for column, rows in found.items()}
            for column in (c for c, wanted in conditions.items() if isinstance(wanted, tuple)):
                labels = table.labels(column, needed=False)
                if blank := labels.sizes[labels.blank].sum():
                    rows = count(blank, "row is", "rows are")
                    self.notes.append(f"{rows} ineligible for a blank {column}.")
        if met and not np.logical_and.reduce(list(met.values())).any():
            raise InputError("nobody is eligible")
        self.met = met

    def _require_formulas_of(self, conditions: dict, formulas: dict[str, Formula]) -> None:
        """A condition on a computed column needs a number in each row that the others pass."""
        plain = {c: wanted for c, wanted in conditions.items() if c not in formulas}
        if len(plain) < len(conditions):
            found = matches(self.table, plain).values() if plain else ()
            needed = np.logical_and.reduce([np.ones(len(self.table), bool), *found])
            for column in conditions.keys() - plain.keys():
                self._require_numbers(formulas[column], needed)

    def _people(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The rows, their distinct owners, and each row's position among those."""
        if self.offer_of_row is None and len(self.everyone) == len(self.owner):
            return rows, rows, np.arange(len(rows))
        people, person = renumber(self.owner[rows])
        if len(people) == len(rows):  # one choice each, which must be in the order of the people
            return rows[np.argsort(person)], people, np.arange(len(rows))
        return rows, people, person

    def lottery(self, settings: Settings) -> TieLottery:
        rows = (
            None
            if self.table.names_rows(settings.id)
            else self.source.view(decimal=settings.decimal)
        )
        offers = None
        if self.offers:
            offers = self.table.spelling(self.offers.text).to_numpy(object)[self.offers.codes]
        return TieLottery(self.everyone, self.owner[self.rows], offers, rows, settings.seed)

    @cached_property
    def one_offer(self) -> Rows | None:
        if not self.choices.several:
            return None
        return one_offer(Labels(self.choices.person, self.ids, np.zeros(len(self.ids), bool)))

    @cached_property
    def offers(self) -> Labels | None:
        """That of each choice."""
        offers = self.offer_of_row
        return offers and Labels(offers.codes[self.rows], offers.names, offers.blank)

    @cached_property
    def index(self) -> pd.Index:
        """The name of each choice: its id, or (id, offer)."""
        if self.offers is None:
            return self.ids
        levels, codes = [self.ids, self.offers.names], [self.choices.person, self.offers.codes]
        return pd.MultiIndex(levels, codes, names=[self.ids.name, self.offers.title])

    def failed(self, rows: Ints) -> pd.Series:
        """For each of some rows, the conditions that it fails, in words; missing for none."""
        fails = np.array([~met[rows] for met in self.met.values()]).reshape(
            len(self.met), len(rows)
        )
        kinds, kind = np.unique(fails, axis=1, return_inverse=True)
        words = [" and ".join(compress(self.met, failing)) or None for failing in kinds.T]
        return pd.Series(words, dtype="str").take(kind.ravel())

    @cached_property
    def ineligible(self) -> pd.Series:
        """For each person who is, by id: what the row that comes nearest to eligibility fails."""
        rows = np.flatnonzero(~marking(self.people, len(self.everyone))[self.owner])
        misses = np.sum([~met[rows] for met in self.met.values()], axis=0, dtype=int) + 0 * rows
        offer = self.offer_of_row.codes[rows] if self.offer_of_row else rows
        rows = rows[np.lexsort((offer, misses))]
        owners, first = np.unique(self.owner[rows], return_index=True)
        return self.failed(rows[first]).set_axis(self.everyone[owners])

    def find_anyone(self, ids: Any) -> Ints:
        """The positions of `ids` among everyone. The number 17 and the text "17" are one id."""
        ids = as_index(ids)
        if ids.dtype == self.everyone.dtype or ids.empty:
            found = self.everyone.get_indexer(ids)
        else:
            found = self._text.get_indexer(ids.astype(str).str.strip())
        if len(unknown := ids[found < 0]):
            causes = [
                f"no candidate has the id {i!r}{nearest(i, self.everyone[:20_000])}"
                for i in unknown[:5].tolist()
            ]
            rest = [f"and {len(unknown) - 5:,} more ids are unknown"] * (len(unknown) > 5)
            numbers = self.on_row_numbers and unknown.astype(str).str.isdigit().all()
            raise InputError(*causes, *rest, *[self.on_row_numbers] * bool(numbers))
        return found

    @property
    def on_row_numbers(self) -> str:
        """Advice on naming rows by number, if the ids come from the index of a Parquet file."""
        if not self.table.indexed or self.table.lines is None or self._has_id_column:
            return ""
        return (
            f"the ids are the index of {self.table.source}. To number its rows from 1, as fairopt "
            "0.1.0 did, save it with frame.reset_index().to_parquet(path, index=False)"
        )

    def find(self, ids: Any) -> Ints:
        """The positions of `ids` among the people, or −1 for the ineligible."""
        return self.position[self.find_anyone(ids)]

    def locate(self, ids: Any) -> Ints:
        """As `find`, for people who must be eligible."""
        ids = as_index(ids)
        if ((found := self.find(ids)) < 0).any():
            raise InputError(f"not eligible: {some(ids[found < 0])}")
        return found

    def locate_offers(self, offers: Any) -> Ints:
        """The choices that a mapping from id to offer names. An offer of None means any."""
        if self.offers is None:
            raise InputError("ids with offers need the key offer")
        ids, wanted = (
            list(offers.keys()),
            pd.Series([offer for _, offer in offers.items()], dtype=object),
        )
        code = np.full(len(self.ids), -2)
        code[people := self.locate(ids)] = -1
        known = (
            self.offers.text
        )  # the same offer may be 1.5 in one type of file, and 1,5 in another
        here = dict(zip(respelled(known), known)) | dict(zip(known, known))
        for offer in wanted.dropna().unique():
            name = here.get(str(offer)) or here.get(respelled([str(offer)])[0], offer)
            code[people[wanted == offer]] = named(self.offers, [name]).argmax()
        code = code[self.choices.person]
        choices = np.flatnonzero((code == -1) | (code == self.offers.codes))
        if len(lacking := np.setdiff1d(people, self.choices.person[choices])):
            raise InputError(f"no eligible row has that offer for {some(self.ids[lacking])}")
        return choices

    @cached_property
    def position(self) -> Ints:
        """For each of everyone, their position among the people, or −1."""
        position = np.full(len(self.everyone), -1)
        position[self.people] = np.arange(len(self.people))
        return position

    @cached_property
    def _text(self) -> pd.Index:
        return self.everyone.astype(str)
