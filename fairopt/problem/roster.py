"""Who is who in a table: its computed columns, its people, their offers, and who is eligible."""

from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import Fault, Faults, InputError, nearest, some
from fairopt.inputs.arrays import as_column
from fairopt.inputs.ids import EMAIL, bad_index, id_column, ids_of, names_rows, owners
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import several
from fairopt.inputs.spellings import respelled
from fairopt.inputs.table import Table
from fairopt.inputs.tickets import TieLottery
from fairopt.inputs.where import named
from fairopt.inputs.words import Words
from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints, Mask, crossed, frozen, marking, renumber
from fairopt.problem.computed import OFFER, Computed
from fairopt.problem.eligibility import Eligibility
from fairopt.problem.settings import Settings
from fairopt.rules.places import one_offer
from fairopt.rules.rows import Rows
from fairopt.summary import count

# The settings that a roster depends on.
KEYS = "id", "offers", "columns", "eligible", "offer", "decimal", "dates"


def as_index(ids: Any) -> pd.Index:
    """One id or many."""
    return ids if isinstance(ids, pd.Index) else pd.Index(several(ids), tupleize_cols=False)


class Roster:
    """The eligible rows are the choices, and those who have one are the people, named by `ids`.

    `source` is the table as given. `table` has the `computed` columns too, and with `offers` a copy
    of each row for each of them. `eligible` has only the eligible `rows` of that. Row r belongs to
    `everyone[owner[r]]`, and `people` says who of everyone is eligible.
    """

    def __init__(self, source: Table, settings: Settings, faults: Faults) -> None:
        self.source = source
        self.given = source.view(decimal=settings.decimal, date_order=settings.dates)
        if settings.offers and settings.offer is not None:
            faults.append(Fault("give offer or offers, not both", ("offers",)))
        computed = Computed(self.given, settings.offers, settings.columns, faults)
        self.eligibility = Eligibility(computed.table, settings.eligible, computed, faults)
        computed.require_numbers(fit := self.eligibility.fit)
        self.table, self.computed = computed.table, computed.names
        self.notes = list(self.eligibility.notes)

        self.offer_column = OFFER if settings.offers and self.table.has(OFFER) else settings.offer
        self.offer_of_row: Labels | None = None
        self.everyone, self.owner = pd.RangeIndex(len(source), name="id"), self.source_row
        self._has_id_column = settings.id is not None or self.table.has("id")
        self.named = False  # whether the ids could be read
        with faults.at("id"):
            self._identify(settings, fit)
            self.named = True
        with faults.at("offers" if settings.offers else "offer"):
            if self.offer_column is not None and self.named:
                self._read_offers(fit)

        self.rows, self.people, person = self._people(np.flatnonzero(fit))
        self.ids = (
            self.everyone[self.people] if len(self.people) < len(self.everyone) else self.everyone
        )
        self.choices = Choices(frozen(person), len(self.people))
        self.eligible = self.table.only(self.rows, self.choices)

    @property
    def source_row(self) -> Ints:
        """That of each row."""
        return np.arange(len(self.source)).repeat(self.table.copies)

    def _identify(self, settings: Settings, fit: Mask) -> None:
        """Without `offer`, only one of a person's rows may be eligible."""
        table = self.given if self.table.copies > 1 else self.table
        if settings.offer is not None and not names_rows(table, settings.id):
            raise InputError("offer needs a column of ids, to tell which rows are one person's")
        ids, fit = ids_of(table, settings.id), np.asarray(fit.reshape(len(table), -1).any(axis=1))
        owner, notes = owners(ids)
        if owner[-1] < len(ids) - 1:
            if settings.offer is None:
                _refuse_repeats(table, settings.id, fit & (np.bincount(owner, fit)[owner] > 1))
                rows = count(
                    len(ids) - owner.max() - 1, "ineligible row repeats", "ineligible rows repeat"
                )
                notes.append(f"{rows} the id of another.")
            ids = _one_each(ids, owner, fit)
        self.everyone, self.owner = ids, owner.repeat(self.table.copies)
        self.notes += [] if table.before_format_3 else notes

    def _read_offers(self, fit: Mask) -> None:
        table, offers = self.table, self.table.labels(self.offer_column)
        self.offer_of_row, pairs = offers, crossed(self.owner, offers.codes)
        twice = fit & (np.bincount(pairs, fit)[pairs] > 1)
        table.refuse(table.header(self.offer_column), (twice, "an id has the same offer twice: {}"))

    def _people(self, rows: Ints) -> tuple[Ints, Ints, Ints]:
        """The rows, their distinct owners, and each row's position among those."""
        if self.offer_of_row is None and len(self.everyone) == len(self.owner):
            return rows, rows, np.arange(len(rows))
        people, person = renumber(self.owner[rows])
        if len(people) == len(rows):  # one choice each, which must be in the order of the people
            return rows[np.argsort(person)], people, np.arange(len(rows))
        return rows, people, person

    def lottery(self, settings: Settings) -> TieLottery:
        rows = None if names_rows(self.table, settings.id) else self.given.view()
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

    @cached_property
    def nearest_to_eligible(self) -> Ints:
        """For each person who is not eligible, the row that fails the fewest requirements."""
        rows = np.flatnonzero(~marking(self.people, len(self.everyone))[self.owner])
        misses, kind = self.eligibility.misses(rows)
        offer = self.offer_of_row.codes[rows] if self.offer_of_row else kind
        rows = rows[np.lexsort((kind, offer, misses))]
        return rows[np.unique(self.owner[rows], return_index=True)[1]]

    @cached_property
    def ineligible(self) -> pd.Series:
        """For each person who is, by id: the requirements that they fail."""
        rows = self.nearest_to_eligible
        return self.eligibility.failed(rows).set_axis(self.everyone[self.owner[rows]])

    def why_ineligible(self, words: Words) -> pd.Series:
        """A sentence for each of them. It goes through a person's rows if they fail differently."""
        closest, eligibility = self.nearest_to_eligible, self.eligibility
        people = self.owner[closest]
        clauses = eligibility.told(closest, words).set_axis(people)
        differ = np.zeros(len(people), bool)
        for hurdle in eligibility.parts:
            differ |= ~hurdle.met[closest] & (np.bincount(self.owner, hurdle.met)[people] > 0)
        if len(rows := np.flatnonzero(np.isin(self.owner, people[differ]))):
            parts = self._which(rows, words) + ", " + eligibility.told(rows, words).to_numpy()
            parts = parts.set_axis(self.owner[rows]).sort_values()
            clauses.update(parts.groupby(level=0).agg("; ".join))
        return ("You were not eligible: " + clauses + ".").set_axis(self.everyone[people])

    def why_not_every_offer(self, words: Words) -> pd.Series:
        """Sentences on the offers that an eligible person is not eligible for, by id."""
        if (offers := self.offer_of_row) is None:
            return pd.Series(dtype="str")
        pairs = crossed(self.owner, offers.codes)
        barred = ~marking(pairs[self.rows], len(pairs))[pairs]
        rows = np.flatnonzero(barred & (self.position[self.owner] >= 0))
        parts = self._which(rows, words) + ": " + self.eligibility.told(rows, words).to_numpy()
        parts = (" You were not eligible " + parts + ".").set_axis(self.owner[rows])
        sentences = parts.groupby(level=0).agg(lambda own: "".join(sorted(set(own))))
        return sentences.set_axis(self.everyone[sentences.index])

    def _which(self, rows: Ints, words: Words) -> pd.Series:
        if (offers := self.offer_of_row) is None:
            return pd.Series(["in one application"] * len(rows))
        return pd.Series([f"for {words.label(text)}" for text in offers.text]).take(
            offers.codes[rows]
        )

    def in_order(self, place: Ints) -> tuple[Table, Ints]:
        """The source with everyone in their `place`, and which row each of its rows would be."""
        place = place[self.owner]
        within = self.offer_of_row.codes if self.offer_of_row else place
        rows = np.lexsort((within, self.source_row * (self.table.copies > 1), place))
        return self.source.take(self.source_row[rows[:: self.table.copies]]), rows

    def search(self, ids: Any) -> Ints:
        """The positions of `ids` among everyone, or −1. The number 17 is the id "17" too."""
        ids = as_index(ids)
        if ids.dtype == self.everyone.dtype or ids.empty:
            found = self.everyone.get_indexer(ids)
        else:
            found = self.as_text.get_indexer(ids.astype(str).str.strip())
        return np.where(found < 0, self._find_addresses(ids), found) if (found < 0).any() else found

    def find_anyone(self, ids: Any) -> Ints:
        """As `search`, for ids that must be known."""
        found = self.search(ids := as_index(ids))
        if len(unknown := ids[found < 0]):
            causes = [
                f"no candidate has the id {i!r}{nearest(i, self.everyone[:20_000])}"
                for i in unknown[:5].tolist()
            ]
            rest = [f"and {len(unknown) - 5:,} more ids are unknown"] * (len(unknown) > 5)
            numbers = self.on_row_numbers and unknown.astype(str).str.isdigit().all()
            raise InputError(*causes, *rest, *[self.on_row_numbers] * bool(numbers))
        return found

    def _find_addresses(self, ids: pd.Index) -> Ints:
        """Email addresses, in any case."""
        people = pd.Series(range(len(self.as_text)), self.as_text.str.lower())
        people = people[self.as_text.str.fullmatch(EMAIL)]
        return people.reindex(ids.astype(str).str.strip().str.lower(), fill_value=-1).to_numpy()

    def per_choice(self, values: Any, id: Any) -> Any:
        """From an array or a Series with a value for each of the user's rows."""
        return as_column(values, self.source, id).array[self.source_row[self.rows]]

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
        """The choices that a mapping from id to an offer, or to several, names. None means any."""
        if self.offers is None:
            raise InputError("ids with offers need the key offers or offer")
        each = [offer if isinstance(offer, tuple) else (offer,) for _, offer in offers.items()]
        people = self.locate(list(offers.keys())).repeat(list(map(len, each)))
        wanted, known = pd.Series(list(chain(*each)), dtype=object), self.offers.text
        # The same offer may be 1.5 in one type of file, and 1,5 in another.
        here = dict(zip(respelled(known), known)) | dict(zip(known, known))
        code, person = np.full(len(wanted), -1), self.choices.person
        for offer in wanted.dropna().unique():
            name = here.get(str(offer)) or here.get(respelled([str(offer)])[0], offer)
            code[wanted == offer] = named(self.offers, [name]).argmax()
        pairs = (people * len(known) + code)[code >= 0]
        any_offer = marking(people[code < 0], len(self.ids))[person]
        choices = np.flatnonzero(
            any_offer | np.isin(person * len(known) + self.offers.codes, pairs)
        )
        if len(lacking := people[~marking(person[choices], len(self.ids))[people]]):
            raise InputError(
                f"no eligible row has that offer for {some(self.ids[lacking].unique())}"
            )
        return choices

    @cached_property
    def position(self) -> Ints:
        """For each of everyone, their position among the people, or −1."""
        position = np.full(len(self.everyone), -1)
        position[self.people] = np.arange(len(self.people))
        return position

    @cached_property
    def as_text(self) -> pd.Index:
        """The ids of everyone."""
        return self.everyone.astype(str)


def _refuse_repeats(table: Table, name: Any, repeated: Mask) -> None:
    if (header := id_column(table, name)) is not None:
        hint = "; if a person has a row for each award, name that column with the key offer"
        table.refuse(header, (repeated, "a repeated id: {}" + hint))
    elif repeated.any():
        raise bad_index(table, repeated)


def _one_each(ids: pd.Index, owner: Ints, fit: Mask) -> pd.Index:
    """An id a person. Of the spellings of an address, it is the first that an eligible row has."""
    first = np.unique(owner, return_index=True)[1]
    if ids.dtype == "str" and not ids[first[owner]].equals(ids):
        rows = np.lexsort((np.argsort(ids.argsort()), ~fit))
        first = rows[np.unique(owner[rows], return_index=True)[1]]
    return ids[first]
