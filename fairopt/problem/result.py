"""A selection with its welfare, its groups, and its check against every rule."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
import pandas as pd

from fairopt.inputs.labels import Labels
from fairopt.maths import welfare
from fairopt.maths.numbers import Floats, Ints, Mask, crossed, straddling, sum_of, sums_by
from fairopt.problem.problem import Problem
from fairopt.problem.quota_table import by_label, quota_table
from fairopt.problem.record import DECISION, Record, record
from fairopt.rules.rule import Check
from fairopt.rules.tally import Pick, cells
from fairopt.summary import Part, Summary, Titled, cell, count, plain

Status = Literal["optimal", "stopped", "ranked", "given", "drawn"]
STATUSES = get_args(Status)
STANDINGS = "offered", "waiting", "not selected", "withdrawn", "ineligible"


class Ties(NamedTuple):
    """Those whom an equally good list treats differently, and whether there are no others."""

    people: Ints
    complete: bool


class Round(NamedTuple):
    """An earlier decision, as it is or as it was saved, and what happened after it.

    `joined` is None if nobody knows who applied late. `moves` says whether holders could move up.
    `pins` has the `include` and `exclude` of the next round's instance, if they are known.
    """

    decision: Result | Record
    withdrawn: pd.Index
    joined: pd.Index | None
    moves: bool
    pins: dict[str, Any] | None = None

    @classmethod
    def read(cls, saved: Record) -> Round:
        joined = None if saved["joined"] is None else pd.Index(saved["joined"], dtype="str")
        withdrawn = pd.Index(saved["withdrawn"], dtype="str")
        return cls(saved, withdrawn, joined, saved["moves"], saved["pins"])

    @property
    def held(self) -> pd.Series:
        """By id, the offer of each of the selected; None where there are no offers."""
        if isinstance(decision := self.decision, Result):
            selected, offers = decision.selected, decision.offers
            return pd.Series(None, selected, object) if offers is None else offers
        return pd.Series(
            decision.get("offers") or dict.fromkeys(decision["selected"]), dtype=object
        )

    @property
    def record(self) -> Record:
        saved = self.decision.record if isinstance(self.decision, Result) else self.decision
        after = {key: value for key, value in self._asdict().items() if key != "decision"}
        return {key: saved[key] for key in DECISION if key in saved} | plain(after)


@dataclass(frozen=True, eq=False, repr=False)
class Result(Summary):
    """Who is selected, and what that achieves.

    `status` is "optimal", "stopped" (before a proof), "ranked" (by greedy), "given" (to audit) or
    "drawn" (from a lottery). `gap` bounds how far `gain` may lie below the optimum, relative to it.
    """

    problem: Problem
    selection: Mask  # of choices
    status: Status
    gap: float = math.nan
    requested_gap: float = math.nan
    find_ties: Callable[[], Ties] | None = None  # it may take further solves, so it waits for use
    exact: bool = False  # whether the list is proven to be the one optimum that the lottery picks
    earlier: tuple[Round, ...] = ()

    @cached_property
    def pick(self) -> Pick:
        return Pick(np.flatnonzero(self.selection))

    @cached_property
    def mask(self) -> Mask:
        """Which of the eligible people are selected."""
        return self.problem.choices.selected(self.selection)

    @cached_property
    def people(self) -> Ints:
        """The person of each choice in `pick`."""
        return self.problem.choices.person[self.pick.choices]

    @cached_property
    def selected(self) -> pd.Index:
        """The ids of the selected, in the order of the table."""
        return self.problem.ids[self.mask]

    @cached_property
    def offers(self) -> pd.Series | None:
        """The offer of each of the selected, by id; None if the problem has no `offer`."""
        if (offers := self.problem.roster.offers) is None:
            return None
        choices = self.pick.choices[np.argsort(self.people)]
        return pd.Series(offers.names[offers.codes[choices]], self.selected, name="offer")

    @cached_property
    def shown(self) -> Ints:
        """The choice that stands for each person: the one that they got, or else their best."""
        shown = self.problem.favourites.copy()
        shown[self.people] = self.pick.choices
        return shown

    @property
    def by_ranking(self) -> Ints:
        """The choices that going down the ranking takes, for as many places as were given."""
        problem = self.problem
        return problem.ranking.best(problem.favourites[problem.competing], len(self.people))

    @cached_property
    def gain(self) -> float:
        """The rise in welfare over selecting nobody."""
        return self.problem.objective.gain(self.selection)

    @cached_property
    def utility(self) -> Floats:
        return self.problem.utilities.under(self.selection)

    @cached_property
    def welfare(self) -> float:
        return welfare.welfare(self.utility, self.problem.alpha)

    @cached_property
    def equivalent_utility(self) -> float:
        """The utility that, given to everyone, has the same welfare."""
        return welfare.equivalent_utility(self.utility, self.problem.alpha)

    @cached_property
    def benefit(self) -> float:
        return sum_of(self.problem.utilities.benefit[self.pick.choices])

    @cached_property
    def harmed(self) -> int:
        """How many of the selected have a negative benefit."""
        return int((self.problem.utilities.benefit[self.pick.choices] < 0).sum())

    @cached_property
    def verdicts(self) -> list[Check]:
        return [rule.check(self.pick) for rule in self.problem.rules]

    @property
    def checks(self) -> pd.DataFrame:
        """A row a rule: what it requires, the value reached, the slack, and whether it is met."""
        return pd.DataFrame(self.verdicts).set_index("rule")

    @property
    def broken(self) -> list[str]:
        """The names of the rules that the selection breaks."""
        return [check.rule for check in self.verdicts if not check.met]

    @property
    def notes(self) -> list[str]:
        on_rules = [note for rule in self.problem.rules for note in rule.notes()]
        return [*self.problem.table.notes, *self.problem.roster.notes, *on_rules]

    @cached_property
    def _ties(self) -> Ties:
        found = self.find_ties() if self.find_ties else Ties(np.arange(0), True)
        return found._replace(people=self.in_order(found.people))

    def in_order(self, people: Ints, first: int | None = None) -> Ints:
        """By the merit of their best choice, and then by ticket; all, or the `first` few."""
        problem, choices = self.problem, self.problem.favourites[people]
        choices = choices if first is None else problem.ranking.best(choices, first)
        return problem.choices.person[problem.ranking.order(choices)]

    @property
    def tied(self) -> Ints:
        """The people whose outcome a lottery decided, as row positions."""
        return self._ties.people

    @property
    def ties_complete(self) -> bool:
        """Whether it is proven that `ties` lacks nobody."""
        return self._ties.complete

    @cached_property
    def surely_by_lot(self) -> Mask:
        """Whose tie, if they have one, is proven to have gone by the tickets.

        Within a gap, that holds only among equals whom no rule tells apart. So it does where lists
        may differ in length, since the shorter one wins under nearly any tickets.
        """
        problem, choices = self.problem, self.problem.choices.of(self.tied)
        settled = self.exact or self.status == "ranked"
        if settled and problem.places.least == problem.places.most:
            return np.ones(len(problem), bool)
        if not len(choices):
            return np.zeros(len(problem), bool)
        alike = (
            cells(problem.program.tallies, choices) if settled else problem.program.twins(choices)
        )
        twins = crossed(problem.objective.classes(choices), alike)
        return problem.mask(
            problem.choices.person[choices[straddling(twins, self.selection[choices])]]
        )

    def on_ties(self, lottery: str) -> str:
        """How they were settled, given what to call the `lottery`."""
        tied, won = len(self.tied), int(self.mask[self.tied].sum())
        outcome = f"{won:,} won a place and {tied - won:,} lost"
        if self.offers is not None:  # then a tie may be over the size of an offer
            outcome = f"{won:,} got an offer and {tied - won:,} none"
        if self.surely_by_lot[self.tied].all():
            among = count(tied, "person who was", "people who were")
            return f"A {lottery} decided among {among} tied: {outcome}."
        return (
            f"Equally good lists differ on {count(tied)}: {outcome}. A {lottery} breaks ties where "
            "it can, but another seed might give the same list."
        )

    @property
    def ties(self) -> pd.DataFrame:
        """A row for each person whose place or offer a lottery decided."""
        return self.describe(self.tied).assign(ticket=self.problem.lottery(self.shown[self.tied]))

    def describe(self, people: Ints) -> pd.DataFrame:
        """A row for each of `people`. Leximin has no differential that a float can hold."""
        problem, choices, selected = self.problem, self.shown[people], self.mask[people]
        columns: dict[str, Any] = {}
        if groups := problem.groups:
            names = groups.names if groups.names.nlevels == 1 else pd.Index(groups.text)
            columns["group"] = names[groups.codes[people]]
        if offers := problem.roster.offers:
            columns["offer"] = offers.names[offers.codes[choices]].astype(object).where(selected)
        columns["benefit"] = problem.utilities.benefit[choices]
        columns["base"] = problem.utilities.base[choices]
        columns["differential"] = problem.objective.values(choices)
        return pd.DataFrame(columns | {"selected": selected}, problem.ids[people])

    def waiting(self, order: Ints) -> Ints:
        """The waiting list, from everyone who competes in order of merit."""
        return order[~self.mask[order]]

    @cached_property
    def standing(self) -> pd.Series:
        """For everyone, by id, one of the `STANDINGS`. Only the excluded do not wait."""
        problem, roster, code = self.problem, self.problem.roster, STANDINGS.index
        codes = np.full(len(roster.everyone), code("ineligible"), np.int8)
        codes[roster.people] = np.where(self.mask, code("offered"), code("waiting"))
        codes[roster.people[problem.pins(False)]] = code("not selected")
        for gone in (roster.search(round.withdrawn) for round in self.earlier):
            codes[gone[gone >= 0]] = code("withdrawn")
        return pd.Series(pd.Categorical.from_codes(codes, STANDINGS), roster.everyone)

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row a person, in the order of the table. The excluded and ineligible have no rank."""
        problem, roster, order = (
            self.problem,
            self.problem.roster,
            self.in_order(self.problem.competing),
        )

        def numbered(people: Ints) -> Any:
            number = np.zeros(len(problem), int)
            number[people] = np.arange(len(people)) + 1
            return pd.arrays.IntegerArray(number, number == 0)

        table = self.describe(np.arange(len(problem))).assign(
            rank=numbered(order),
            utility=self.utility,
            lottery=problem.mask(self.tied),
            waitlist=numbered(self.waiting(order)),
        )
        if problem.eligible is not None:
            table = table.reindex(roster.everyone).assign(ineligible=roster.ineligible)
            table = table.assign(**{name: table[name].eq(True) for name in ("selected", "lottery")})
        return table.assign(status=self.standing)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return self.tabulate(self.problem.main_groups)

    def tabulate(self, groups: Labels) -> pd.DataFrame:
        """A row a group: its size, its places, the rates that rules compare, and its benefit."""
        people, benefit = self.people, self.problem.utilities.benefit[self.pick.choices]
        confusion, codes = self.problem.confusion(groups, people), groups.codes[people]
        frame = pd.DataFrame({"candidates": groups.sizes}, groups.names)
        frame["selected"] = np.bincount(codes, minlength=len(groups))
        for rate in self.problem.rates:
            frame[rate.name] = rate.of(confusion)
        frame["benefit"] = sums_by(codes, benefit, len(groups))
        frame["harmed"] = np.bincount(codes[benefit < 0], minlength=len(groups))
        return frame

    @property
    def by_offer(self) -> pd.DataFrame:
        """A row an offer: how many get it, and their total benefit."""
        offers = self.problem.roster.offers or Labels.alike(len(self.selection))
        codes, benefit = (
            offers.codes[self.selection],
            self.problem.utilities.benefit[self.selection],
        )
        frame = pd.DataFrame({"selected": np.bincount(codes, minlength=len(offers))}, offers.names)
        return frame.assign(benefit=sums_by(codes, benefit, len(offers)))

    def headline(self) -> str:
        number = f"{len(self.pick.choices):,} of {len(self.mask):,}"
        alpha = self.problem.alpha
        return f"{proof(self.status, self.gap, alpha)}: {number} selected at alpha {alpha:g}."

    def remarks(self) -> Iterator[str]:
        if ineligible := len(self.problem.roster.everyone) - len(self.problem):
            yield f"{count(ineligible, 'other is', 'others are')} not eligible, and in no figure."
        if self.broken:
            yield f"It breaks: {'; '.join(self.broken)}."
        if self.status == "optimal" and not self.mask.any() and self.problem.side_rules:
            yield "Nobody is selected: every list that would add to welfare breaks a rule."
        if self.harmed:
            yield f"Selection harms {self.harmed:,} of the selected: their benefit is negative."
        if len(self.tied):
            yield self.on_ties(f"lottery (seed {self.problem.seed})")
        if not self.ties_complete:
            found = (
                "There may be more ties" if len(self.tied) else "No tie was found, but there may be"
            )
            yield f"{found}: not every equally good list could be searched for."
        if self.problem.equal_claims and len(self.tied):
            yield (
                "Everyone has an equal claim, but a single list does not give them fair chances. "
                "Use fairopt lottery for that."
            )
        yield from self.notes

    def parts(self) -> Iterator[Part]:
        yield self.headline()
        if not self.problem.equal_claims:
            yield f"Gain {cell(self.gain)}; equivalent utility {cell(self.equivalent_utility)}."
        yield from self.remarks()
        yield from self.listed()
        for groups in self.problem.groupings:
            yield Titled(f"By {groups.title}", self._without_merit(self.tabulate(groups)))
        if self.offers is not None:
            yield Titled("By offer", self._without_merit(self.by_offer))
        yield from self.on_rules()

    def on_rules(self) -> Iterator[Part]:
        """A limit with a bound for each label is set out in a table of its own."""
        checks, tabled = self.checks, [rule.name for rule in by_label(self.problem)]
        checks.loc[tabled, "requires"] = "the bounds under Quotas and limits"
        yield Titled("Rules", checks)
        if self.has_quotas:
            yield Titled("Quotas and limits", self.quotas, shown=400)

    @property
    def has_quotas(self) -> bool:
        """Whether some limit has several parts, which its one row in `checks` cannot show."""
        return bool(by_label(self.problem)) or self.quotas.index.droplevel("label").has_duplicates

    @cached_property
    def quotas(self) -> pd.DataFrame:
        """A row for each bound of a limit, with what is `reached`."""
        return quota_table(self.problem, self.pick, "reached")

    def listed(self) -> Iterator[Part]:
        """The tables of people."""
        if len(people := self.people):
            listed = self.describe(self.in_order(people, 120)).drop(columns="selected")
            title = "Selected" + ", in order of merit" * (not self.problem.equal_claims)
            yield Titled(title, self._without_merit(listed).dropna(axis=1), len(people))
        if len(self.tied):
            ties = self._without_merit(self.ties).dropna(axis=1)
            yield Titled("Tied within the rules", ties, shown=20)

    def _without_merit(self, table: pd.DataFrame) -> pd.DataFrame:
        """Where everyone has an equal claim, those columns say nothing."""
        merit = ["benefit", "base", "differential", "harmed"] * self.problem.equal_claims
        return table.drop(columns=merit, errors="ignore")

    def brief(self) -> dict[str, Any]:
        return self._list() | self.fields("gain", "welfare", "gap", "equivalent_utility")

    def _list(self) -> dict[str, Any]:
        return self.fields("status", "selected", *["offers"] * (self.offers is not None))

    @cached_property
    def record(self) -> Record:
        """The list, with all that it takes to find it again."""
        return plain(self._list() | self.fields("requested_gap") | record(self.problem))

    def history(self) -> dict[str, Any]:
        """The earlier rounds, and who had applied by this one, so that the next can tell."""
        rounds = [round.record for round in self.earlier]
        return {"rounds": rounds, "applicants": self.problem.roster.as_text}

    def facts(self) -> dict[str, Any]:
        details = self.fields("harmed", "by_group", "checks", "broken", "notes")
        if self.problem.eligible is not None:
            details["ineligible"] = self.problem.roster.ineligible
        return self.brief() | details | self.tie_facts() | self.record | self.history()

    def tie_facts(self) -> dict[str, Any]:
        tied, won = self.problem.ids[self.tied], self.mask[self.tied]
        return {"ties": {"won": tied[won], "lost": tied[~won]}} | self.fields("ties_complete")


def proof(status: Status, gap: float, alpha: float) -> str:
    """A status in words."""
    scope = " in the lowest utility" if alpha == math.inf else ""
    return {
        "optimal": "Optimal" + (f" (proven within {gap:.1e} of the gain)" if gap else ""),
        "stopped": f"Stopped before a proof (gap {cell(gap)}{scope})",
        "ranked": "Ranked by greedy",
        "given": "As given",
    }[status]


def ranked(problem: Problem, among: Ints) -> Mask:
    """The best choices of the best people `among` some, heeding the number of places alone."""
    places = problem.places
    return problem.selection(
        problem.ranking.greedy(problem.favourites[among], places.least, places.most)
    )


def greedy(problem: Problem) -> Result:
    """Select the largest differentials, heeding `select` alone. `broken` names the rules broken."""
    selection = ranked(problem, np.arange(len(problem)))
    return Result(
        problem, selection, "ranked", find_ties=partial(_ranking_ties, problem, selection)
    )


def _ranking_ties(problem: Problem, selection: Mask) -> Ties:
    """The equals at the cut-off, and those with no benefit if there is room to add one."""
    objective, best, mask = (
        problem.objective,
        problem.favourites,
        problem.choices.selected(selection),
    )
    key, sign = objective.key[best], objective.sign[best]
    near = np.flatnonzero(abs(key - key[mask].min(initial=np.inf)) <= objective.noise)
    tied = problem.mask(near[straddling(objective.classes(best[near]), mask[near])])
    if mask.sum() < problem.places.most and not (sign[mask] < 0).any():
        tied |= (sign == 0) & ~mask
    return Ties(np.flatnonzero(tied), True)
