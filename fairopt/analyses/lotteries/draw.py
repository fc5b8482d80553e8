"""Draw a list from an urn, by a public seed. docs/draws.md states the method."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.lotteries.urn import Urn, row
from fairopt.errors import InputError
from fairopt.inputs.tickets import tickets_of
from fairopt.maths.numbers import Floats, Ints, crossed
from fairopt.problem.quota_table import quota_table
from fairopt.problem.record import OF_THE_PROBLEM, Record
from fairopt.problem.result import Result, Round
from fairopt.summary import Part, Titled, count, plain

IN_HAT, DUEL, AMONG_ALIKE, RESERVE = range(4)  # a person's tickets


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Draw(Result):
    """A list that `draw_seed` drew. `saved` gives the lottery as it is saved."""

    urn: Urn
    draw_seed: str
    saved: Callable[[], dict[str, Any]]

    @cached_property
    def lottery(self) -> dict[str, Any]:
        return self.saved()

    def waiting(self, order: Ints) -> Ints:
        """By ticket over the published chance. Those who had none come last, in order of merit."""
        roll, order = self.urn.roll, super().waiting(order)
        if roll.codes is None:
            return order
        chances = np.array([self.lottery["chances"][i] for i in roll.ids[roll.place[order]]], float)
        tickets = _tickets(self.draw_seed, self.urn)[1][roll.place[order], RESERVE]
        keys = np.divide(tickets, chances, np.full(len(order), np.inf), where=chances > 0)
        return order[np.argsort(keys, kind="stable")]

    @cached_property
    def table(self) -> pd.DataFrame:
        """As for any result, with each one's `chance`. `lottery` marks those decided by lot."""
        table, urn, ids = super().table, self.urn, self.problem.ids
        return table.assign(
            lottery=pd.Series(urn.by_lot, ids).reindex(table.index, fill_value=False),
            chance=pd.Series(urn.person_chances, ids).reindex(table.index, fill_value=0),
            **urn.roll.column,
        )

    def headline(self) -> str:
        return (
            f"Drawn with the seed {self.draw_seed!r} from the lottery "
            f"{self.lottery['fingerprint']}: {len(self.people):,} of {len(self.mask):,} selected."
        )

    def listed(self) -> Iterator[Part]:
        by_lot, table = self.urn.by_lot, self.table
        won = int(self.mask[by_lot].sum())
        yield f"The draw decided for {count(int(by_lot.sum()))}, of whom {won:,} won a place."
        columns = table.columns.intersection(["group", "offer", "chance", "code"])
        if self.mask.any():
            yield Titled("Selected", table.loc[table.selected, columns])
        if len(reserves := table.waitlist.dropna().sort_values().index):
            shown = columns.drop("offer", errors="ignore")
            yield Titled("The waiting list", table.loc[reserves, shown], shown=10)

    def remarks(self) -> Iterator[str]:
        yield from super().remarks()
        if any(round.record.get("draw_seed") == self.draw_seed for round in self.earlier):
            yield "An earlier round had this seed, so it was known before this lottery was fixed."

    @cached_property
    def quotas(self) -> pd.DataFrame:
        """A row for each bound of a limit, with what is `drawn`."""
        return quota_table(self.problem, self.pick, "drawn")

    @cached_property
    def record(self) -> Record:
        own = plain(self._list() | self.fields("requested_gap", "draw_seed"))
        return own | {key: self.lottery.get(key) for key in OF_THE_PROBLEM} | self.fields("lottery")

    def facts(self) -> dict[str, Any]:
        figures = self.fields("gain", "equivalent_utility", "by_group", "checks")
        return self._list() | figures | self.record | self.history()


def draw(
    urn: Urn, seed: int | str, saved: Callable[[], dict[str, Any]], earlier: tuple[Round, ...] = ()
) -> Draw:
    if not isinstance(seed, int | str) or not (seed := str(seed).strip()):
        raise InputError("the seed of a draw must be a whole number or some text")
    if not seed.isprintable():
        raise InputError(f"the seed {seed!r} has a character that cannot be printed")
    roll, (first, tickets) = urn.roll, _tickets(seed, urn)
    number = int((urn.weights.cumsum()[:-1] <= first).sum())
    drawn = [_from_a_hat(urn, hat, tickets) for hat in row(urn.uses, number)]
    entries = _shuffled(urn, np.concatenate([row(urn.lists, number), *drawn]), tickets)
    selection = roll.problem.selection(roll.choices[entries])
    return Draw(
        roll.problem, selection, "drawn", earlier=earlier, urn=urn, draw_seed=seed, saved=saved
    )


def _tickets(seed: str, urn: Urn) -> tuple[float, Floats]:
    """That of the list, and a row for each person on the roll."""
    if (roll := urn.roll).codes is None:
        own = tickets_of(f"{seed}:{i}" for i in roll.ids)
        return tickets_of([seed])[0], np.column_stack([own] * 4)
    stream = hashlib.shake_256(seed.encode()).digest(8 * (1 + 4 * len(roll)))
    tickets = np.frombuffer(stream, ">u8") / 2.0**64
    return tickets[0], tickets[1:].reshape(-1, 4)


def _from_a_hat(urn: Urn, hat: int, tickets: Floats) -> Ints:
    """The pivotal method of Deville and Tillé, in a random order.

    A `whole` share is a place. Each duel settles one of two people, and keeps what both can expect.
    """
    people, weights = row(urn.hats, hat), urn.hats.data[slice(*urn.hats.indptr[hat : hat + 2])]
    order = np.argsort(tickets[people, IN_HAT], kind="stable")
    shares, whole = (weights[order] * urn.places[hat]).tolist(), float(weights.sum())
    winners, holder, held = [], -1, 0.0
    for rival, share, ticket in zip(
        people[order].tolist(), shares, tickets[people[order], DUEL].tolist()
    ):
        held += share
        if held <= whole:
            holder = rival if holder < 0 or ticket * held < share else holder
        else:
            if ticket * (2 * whole - held) < whole - share:
                holder, rival = rival, holder
            winners.append(rival)
            held -= whole
    return np.array([*winners, holder])


def _shuffled(urn: Urn, entries: Ints, tickets: Floats) -> Ints:
    """In each set of the alike, the k-th by ticket takes the outcome of the k-th on the roll."""
    if not urn.sets:
        return entries
    roll, heir = urn.roll, np.empty(len(urn.roll), np.intp)
    heir[np.argsort(urn.alike, kind="stable")] = np.lexsort((tickets[:, AMONG_ALIKE], urn.alike))
    if not roll.entries.several:
        return heir[entries]
    people = np.append(roll.entries.person, heir[roll.entries.person[entries]])
    outcomes = crossed(people, np.append(roll.offer, roll.offer[entries]))
    return np.flatnonzero(np.isin(outcomes[: len(roll.entries)], outcomes[len(roll.entries) :]))
