"""A selection problem: candidates, settings, and the rules that they make together."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import pandas as pd

from fairopt.errors import Fault, Faults, InputError, some
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import LARGEST, NUMBER
from fairopt.inputs.table import Table
from fairopt.inputs.tickets import TieLottery
from fairopt.inputs.words import Words
from fairopt.maths.choices import Choices, Utilities
from fairopt.maths.numbers import (
    EXACT,
    Floats,
    Ints,
    Mask,
    Numbers,
    decimal,
    frozen,
    marking,
    sums_by,
)
from fairopt.maths.objective import Objective, welfare_objective
from fairopt.maths.ranking import Ranking
from fairopt.maths.rates import RATES, Confusion, Rate
from fairopt.problem import roster
from fairopt.problem.candidates import AnyTable, as_table
from fairopt.problem.mentions import RULES, with_arrays
from fairopt.problem.program import BinaryProgram
from fairopt.problem.roster import Roster
from fairopt.problem.settings import Keys, Settings, salvage, showing_keys
from fairopt.problem.slips import check_undeclared, check_words
from fairopt.rules.bounds import LimitRule
from fairopt.rules.custom import CustomRule, apply_function
from fairopt.rules.parity import ParityRule
from fairopt.rules.places import Pins, Places
from fairopt.rules.rule import Constraint, Rule
from fairopt.summary import count

type Candidates = AnyTable | Roster
COMPUTED = "fairopt_computed"  # in a DataFrame's attrs: the columns that formulas gave it
RULE_KEYS = {"select", *RULES, "include", "exclude"}


class Problem:
    """Choose `select` of the `candidates` for the most alpha-fair welfare, under rules.

    `candidates` is a pandas, polars or Arrow table, or a list of rows. The keywords are the keys
    of an instance file, and each reads back as an attribute.
    """

    settings: Settings
    roster: Roster
    table: Table  # a row for each choice
    groups: Labels | None
    chances: Numbers | None
    utilities: Utilities
    rules: tuple[Rule, ...]
    objective: Objective
    lottery: TieLottery

    @showing_keys
    def __init__(self, /, candidates: Candidates, **keys: Unpack[Keys]) -> None:
        faults, own = Faults(), vars(self)
        source, given = None, dict(keys)
        with faults.at("candidates"):
            source = _table(candidates, keys.get("columns"))
            source, given = with_arrays(source, keys, faults)
        settings, positions = salvage(given, faults)
        if source is None:
            raise InputError(*faults)
        known = isinstance(candidates, Roster) and source is candidates.source
        own["roster"] = candidates if known else Roster(source, settings, faults)
        own.update(settings=settings, groups=None, chances=None)
        pins = self._all_pins(faults)
        table = own["table"] = self.roster.eligible.view(
            undeclared=settings.undeclared,
            words=Words(settings.words),
            excluded="exclude" in pins and self.mask(pins["exclude"].named)[self.choices.person],
        )
        benefit = base = None
        with faults.at("benefit"):
            benefit = frozen(self._benefit())
        with faults.at("base"):
            base = frozen(self._base())
            table.personal(base, settings.base or "base")
            self._check_utilities(benefit, base)
        with faults.at("group"):
            own["groups"] = None if settings.group is None else table.groups(settings.group)
        with faults.at("qualified"):
            if settings.qualified is not None:
                own["chances"] = table.qualified(settings.qualified)
        own["rules"] = _named_apart([*self._rules(positions, faults), *pins.values()])
        with faults.at("undeclared"):
            check_undeclared(table)
        with faults.at("words"):
            check_words(table, self.roster.table)
        faults.raise_any()
        assert benefit is not None and base is not None
        own["lottery"] = self.roster.lottery(settings)
        own["utilities"] = Utilities(self.choices, benefit, base)
        own["objective"] = welfare_objective(self.utilities, settings.alpha)

    def __getattr__(self, name: str) -> Any:
        if name not in Settings.model_fields:
            raise AttributeError(f"a Problem has no attribute {name!r}")
        return getattr(self.settings, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *Settings.model_fields]

    @property
    def offer(self) -> Any:
        """The column that names each choice's offer, whether the table or `offers` gives it."""
        return self.roster.offer_column

    @property
    def ids(self) -> pd.Index:
        """Those of the eligible."""
        return self.roster.ids.view()

    @property
    def choices(self) -> Choices:
        return self.roster.choices

    @property
    def seed(self) -> int:
        """The seed that was given, or else the one that the ids give."""
        return self.lottery.seed

    @property
    def program(self) -> BinaryProgram:
        return BinaryProgram(
            self.choices, self.rules, self.objective, self.lottery, self.roster.one_offer
        )

    @property
    def ranking(self) -> Ranking:
        return Ranking(self.objective, self.lottery)

    @cached_property
    def favourites(self) -> Ints:
        """Each person's best choice, by which they are ranked."""
        favourites = self.ranking.favourites(np.arange(len(self.choices)), self.choices)
        return frozen(favourites[np.argsort(self.choices.person[favourites], kind="stable")])

    def _benefit(self) -> Floats:
        benefit, table = self.settings.benefit, self.table
        if table.has(benefit) or isinstance(benefit, str) and not NUMBER.fullmatch(benefit.strip()):
            return table.numbers(benefit).values
        if not abs(float(benefit)) < LARGEST:
            raise InputError(f"expected a number below {LARGEST:g}, not {benefit}")
        return np.full(len(table), float(benefit))

    def _base(self) -> Floats:
        settings, table = self.settings, self.table
        base = settings.base
        if base is None:
            base = "base" if table.has("base") else 0
            if base == 0 and settings.alpha:
                advice = "name its column, or give one number for all"
                raise InputError(f"alpha above 0 needs a base; {advice}")
        values = (
            table.numbers(base).values
            if isinstance(base, str)
            else np.full(len(table), float(base))
        )
        if not settings.base_offset:
            return values
        # Added as decimals, so that equal utilities stay equal.
        offset = float(settings.base_offset)
        if Numbers(np.append(values, offset)).integral:
            return values + offset
        distinct, position = np.unique(values, return_inverse=True)
        sums = [EXACT.add(decimal(value), decimal(offset)) for value in distinct.tolist()]
        return np.array(sums, float)[position]

    def _check_utilities(self, benefit: Floats | None, base: Floats) -> None:
        alpha = self.settings.alpha
        if alpha in (0, np.inf):
            return
        lowest = base if benefit is None or benefit.min() >= 0 else base + np.minimum(benefit, 0)
        if len(rows := np.flatnonzero(lowest <= 0 if alpha >= 1 else lowest < 0)):
            need = "above 0" if alpha >= 1 else "0 or more"
            raise InputError(
                f"alpha {alpha:g} needs base and base + benefit to be {need}, and in "
                f"{count(len(rows), 'row', 'rows')} they are not ({self.table.place(rows)}; the "
                f"lowest is {lowest.min():g}). Raise every base with base_offset"
            )

    def _rules(self, positions: dict[str, list[int]], faults: Faults) -> Iterator[Rule]:
        settings, table = self.settings, self.table
        with faults.at("select"):
            yield Places("select", ("select",), *settings.places(len(self)), len(table))
        for i, parity in zip(positions["parity"], settings.parity):
            with faults.at("parity", i):
                yield parity.apply(("parity", i), table, settings.group, settings.qualified)
        for i, constraint in zip(positions["constraints"], settings.constraints):
            with faults.at(*(key := ("constraints", i))):
                if isinstance(constraint, Constraint):
                    yield constraint.apply(key, table)
                elif isinstance(constraint, CustomRule):
                    yield replace(constraint, key=key)
                elif self.roster.named:
                    rows = table.typed(keep=self._text_columns).set_axis(self.roster.index)
                    yield apply_function(constraint, key, rows)
        for i, limit in enumerate(settings.quotas):
            with faults.at("quotas"):
                yield limit.apply(("quotas", i), table)

    def _all_pins(self, faults: Faults) -> dict[str, Pins]:
        settings, pins = self.settings, {}
        for name in ("include", "exclude"):
            with faults.at(name):
                if self.roster.named and (ids := getattr(settings, name)):
                    pins[name] = self._pins(name, ids)
        if len(pins) == 2 and len(
            both := np.intersect1d(pins["include"].named, pins["exclude"].named)
        ):
            faults.append(Fault(f"also in include: {some(self.ids[both])}", ("exclude",)))
        return pins

    def _pins(self, name: str, ids: Any) -> Pins:
        if isinstance(ids, Mapping):
            meant = self.roster.locate_offers(ids)
        else:
            people = self.roster.locate(ids) if name == "include" else self.roster.find(ids)
            meant = self.choices.of(people[people >= 0])
        named = frozen(np.unique(self.choices.person[meant]))
        return Pins(name, (name,), named, name == "include", frozen(self.selection(meant)))

    def selection(self, choices: Ints) -> Mask:
        return marking(choices, len(self.choices))

    def mask(self, people: Ints) -> Mask:
        return marking(people, len(self))

    def pins(self, selected: bool) -> Ints:
        """Those whom `include` names, or `exclude`."""
        named = [r.named for r in self.rules if isinstance(r, Pins) and r.selected == selected]
        return named[0] if named else np.arange(0)

    @property
    def free(self) -> Ints:
        """Those whom neither `include` nor `exclude` names."""
        return np.delete(np.arange(len(self)), np.concatenate([self.pins(True), self.pins(False)]))

    @property
    def competing(self) -> Ints:
        """Those who take a rank: all but the excluded."""
        return np.delete(np.arange(len(self)), self.pins(False))

    @property
    def promised(self) -> Mask:
        """Those whom a limit with `min: all` takes, unless they were to be excluded."""
        limits = (rule for rule in self.rules if isinstance(rule, LimitRule))
        taken = [
            rule.total.weights(np.arange(len(self.table))) > 0
            for rule in limits
            if rule.limit.takes_all
        ]
        return self.choices.selected(np.logical_or.reduce([self.selection(np.arange(0)), *taken]))

    @property
    def equal_claims(self) -> bool:
        """Whether welfare sees no difference between any two choices."""
        benefit, base = self.utilities.benefit, self.utilities.base
        return bool(np.ptp(benefit) == 0 and (self.alpha == 0 or np.ptp(base) == 0))

    @property
    def places(self) -> Places:
        return next(rule for rule in self.rules if isinstance(rule, Places))

    @property
    def side_rules(self) -> list[Rule]:
        """Every rule but the number of places: those that greedy does not heed."""
        return [rule for rule in self.rules if rule is not self.places]

    @property
    def parity_rules(self) -> list[ParityRule]:
        return [rule for rule in self.rules if isinstance(rule, ParityRule)]

    @property
    def rates(self) -> list[Rate]:
        """The selection rate, then those that parity rules compare."""
        compared = [rate for rule in self.parity_rules for rate in rule.rates]
        return list(dict.fromkeys([RATES["selection_rate"], *compared]))

    @property
    def groupings(self) -> list[Labels]:
        """The groups of `group`, then those of the parity rules."""
        every = [self.groups, *(rule.groups for rule in self.parity_rules)]
        return list({groups.title: groups for groups in every if groups}.values())

    @property
    def main_groups(self) -> Labels:
        return [*self.groupings, Labels.alike(len(self))][0]

    def confusion(self, groups: Labels, people: Ints, among: Mask | None = None) -> Confusion:
        """Each group's TP, FP, FN and TN in floats. Without `qualified`, everyone is."""
        counted: Any = slice(None) if among is None else among
        people = people if among is None else people[among[people]]
        everyone, codes = groups.codes[counted], groups.codes[people]
        qualified = sizes = np.bincount(everyone, minlength=len(groups))
        both = selected = np.bincount(codes, minlength=len(groups))
        if self.chances:
            qualified = sums_by(everyone, self.chances.values[counted], len(groups))
            both = sums_by(codes, self.chances.values[people], len(groups))
        return Confusion.of(sizes, qualified, selected, both)

    @property
    def _text_columns(self) -> list[Any]:
        return [self.settings.id or "id"]

    @property
    def candidates(self) -> pd.DataFrame:
        """A copy of the whole table, with its computed columns, and numbers as numbers.

        With `offers` it has a row a person, as it was given, and so no computed columns.
        """
        if self.offers:
            return self.roster.given.typed(keep=self._text_columns)
        frame = self.roster.table.typed(keep=self._text_columns)
        if self.columns:
            frame.attrs[COMPUTED] = list(self.columns)
        return frame

    @showing_keys
    def replace(self, *, candidates: Candidates | None = None, **keys: Unpack[Keys]) -> Problem:
        """The same problem with other values for some keywords."""
        given: Any = self.settings.keys_given() | keys
        if candidates is None:
            candidates = self.roster.source if keys.keys() & roster.KEYS else self.roster
        other = Problem(candidates, **given)
        # The lottery and the objective remember what they have worked out.
        if other.roster is self.roster and "seed" not in keys:
            vars(other)["lottery"] = self.lottery
        if other.roster is self.roster and keys.keys() <= RULE_KEYS:
            vars(other).update(utilities=self.utilities, objective=self.objective)
        return other

    def with_benefits(self, benefit: Floats) -> Problem:
        """The same people and rules, with another benefit for each choice."""
        other = object.__new__(Problem)
        kept = {k: v for k, v in vars(self).items() if k not in ("program", "favourites")}
        utilities = Utilities(self.choices, frozen(benefit), self.utilities.base)
        objective = welfare_objective(utilities, self.alpha)
        vars(other).update(kept, utilities=utilities, objective=objective)
        return other

    def without(self, *rules: Rule) -> Problem:
        """The same problem with some of its rules dropped."""
        keys = {rule.key for rule in rules}
        changes: dict[str, Any] = {
            str(key[0]): {} if key == ("select",) else () for key in keys if len(key) == 1
        }
        for name in RULES:
            changes[name] = [r for i, r in enumerate(getattr(self, name)) if (name, i) not in keys]
        return self.replace(**changes)

    def __len__(self) -> int:
        """The number of eligible people."""
        return self.choices.people

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a Problem cannot change; call problem.replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        self.__setattr__(name, None)

    def __repr__(self) -> str:
        rules = "; ".join(rule.name for rule in self.side_rules) or "none"
        settings = f"select {self.select}, alpha {self.alpha:g}"
        return f"Problem({len(self):,} candidates, {settings}, rules: {rules})"


def _table(candidates: Any, columns: Any) -> Table:
    """Without the columns that formulas gave it before, and will give it again."""
    if isinstance(candidates, pd.DataFrame) and isinstance(columns, Mapping):
        again = [name for name in candidates.attrs.get(COMPUTED, ()) if name in columns]
        candidates = candidates.drop(columns=again, errors="ignore")
    return candidates.source if isinstance(candidates, Roster) else as_table(candidates)


def _named_apart(rules: list[Rule]) -> tuple[Rule, ...]:
    """The rules, with a number added to each name that repeats an earlier one."""
    seen: Counter[str] = Counter()
    for i, rule in enumerate(rules):
        seen[rule.name] += 1
        if seen[rule.name] > 1:
            rules[i] = replace(rule, name=f"{rule.name} ({seen[rule.name]})")
    return tuple(rules)
