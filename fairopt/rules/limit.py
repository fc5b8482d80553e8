"""Resource constraints as users write them: budgets, quotas and standards."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from fairopt.errors import Faults, InputError, Key
from fairopt.inputs.labels import Labels
from fairopt.inputs.spec import Frozen, Name, Names, amount, json_types, several, share
from fairopt.inputs.table import Table
from fairopt.inputs.where import Between, Conditions, in_words, matches, named
from fairopt.maths.numbers import Ints, Mask, Numbers, fraction
from fairopt.rules.bounds import Bound, LimitRule
from fairopt.rules.rule import Constraint
from fairopt.rules.tally import Tally
from fairopt.summary import as_typed, count, listing, spaced

ENDS = {"min": "at least", "max": "at most"}


def _end(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return amount(value)
    if not value:
        raise ValueError("give a bound for at least one value")
    return Frozen({" / ".join(map(str, several(key))): amount(end) for key, end in value.items()})


End = Annotated[Any, PlainValidator(_end), json_types("number", "string", "object")]


class Limit(Constraint):
    """Bound the number of people selected, or the `sum` or `mean` of a column over them."""

    sum: Name | None = Field(default=None, description="Bound the total of this column.")
    mean: Name | None = Field(default=None, description="Bound the average of this column.")
    where: Conditions = Field(
        default_factory=Frozen, description="Count only rows with these values."
    )
    per: Names = Field(default=None, description="Apply the bound to each value of this column.")
    within: Names = Field(
        default=None, description="Apply the whole rule inside each value of this."
    )
    min: End | None = Field(default=None, description="A number, a share, or these by value.")
    max: End | None = Field(default=None, description="A number, a share, or these by value.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self._ends:
            raise ValueError("give min, max or both")
        if self.sum is not None and self.mean is not None:
            raise ValueError("give sum or mean, not both")
        if self.is_share and (self.mean is not None or not (self.where or self.per is not None)):
            raise ValueError("a share needs where or per, and applies to a count or a sum")
        if self.per is self.within is None and any(key is not None for _, key in self._ends):
            raise ValueError("bounds by value need per or within")
        for (end, key), bound in self._ends.items():
            if self.column is None and share(bound) is None and 0 < bound < 1:
                raise ValueError(
                    f"{bound} is no number of people; for a share write {100 * bound:g}%"
                )
            other = "min" if end == "max" else "max"
            if (partner := self._ends.get((other, key), self._ends.get((other, None)))) is not None:
                _check_order(*((partner, bound) if end == "max" else (bound, partner)))
        return self

    @property
    def _ends(self) -> dict[tuple[str, str | None], Any]:
        """Each bound, by its end and the value that it is for (None: every value)."""
        given = {end: value for end in ENDS if (value := getattr(self, end)) is not None}
        return {
            (end, key): bound
            for end, value in given.items()
            for key, bound in (value.items() if isinstance(value, dict) else [(None, value)])
        }

    @property
    def is_share(self) -> bool:
        return any(share(bound) is not None for bound in self._ends.values())

    @property
    def column(self) -> Any:
        return self.mean if self.sum is None else self.sum

    @property
    def default_name(self) -> str:
        kind = "mean" if self.sum is None else "sum"
        words = ["count" if self.column is None else f"{kind} of {self.column}"]
        conditions = [
            f"{column} {wanted}"
            if isinstance(wanted, Between)
            else f"{column} is {' or '.join(map(str, wanted))}"
            for column, wanted in self.where.items()
        ]
        if conditions:
            words.append(f"where {' and '.join(conditions)}")
        for key, names in {"per": self.per, "within": self.within}.items():
            if names is not None:
                words.append(f"{key} {' × '.join(map(str, several(names)))}")
        return " ".join(words)

    @property
    def _quantity(self) -> str:
        kind = "average" if self.sum is None else "total"
        return "number selected" if self.column is None else f"{kind} {spaced(self.column)}"

    @property
    def _each(self) -> str:
        pairs = {"for each": self.per, "within each": self.within}.items()
        return "".join(f" {words} {spaced(names)}" for words, names in pairs if names is not None)

    @property
    def words(self) -> str:
        conditions = listing(in_words(*condition) for condition in self.where.items())
        whose = (
            f"{' of those' * (self.column is not None)} whose {conditions}" if conditions else ""
        )
        bounds = []
        for end, words in ENDS.items():
            mine = {key: bound for (which, key), bound in self._ends.items() if which == end}
            texts = [as_typed(b) + (f" for {key}" if key else "") for key, b in mine.items()]
            bounds += [f"{words} {listing(texts)}"] * bool(texts)
        whole = (
            "all those selected"
            if self.column is None
            else f"the {self._quantity} of all those selected"
        )
        of = f" of {whole}{' there' * (self.within is not None)}" * self.is_share
        each = f"{self._each.strip()}, " if self._each else ""
        return f"{each}the {self._quantity}{whose} is {' and '.join(bounds)}{of}"

    @property
    def topic(self) -> str:
        by = f" by {listing(map(spaced, self.where))}" if self.where else ""
        return f"the rule on the {self._quantity}{by}{self._each}"

    def apply(self, key: Key, table: Table) -> LimitRule:
        faults, weight = Faults(), None
        inside: Mask | bool = not self.where  # nobody, should the conditions be faulty
        columns: dict[str, Labels] = {}
        with faults.at("where"):
            if self.where:
                inside = np.logical_and.reduce(list(matches(table, self.where).values()))
        with faults.at("mean" if self.sum is None else "sum"):
            if self.column is not None:
                weight = table.numbers(self.column, needed=self.is_share or inside)
        for name, needed in {"within": self.is_share or inside, "per": inside}.items():
            with faults.at(name):
                if getattr(self, name) is not None:
                    columns[name] = table.parts(getattr(self, name), needed)
        faults.raise_any()

        strata = columns.get("within")
        labels = (
            strata.cross(columns["per"])
            if strata and "per" in columns
            else next(iter(columns.values()), None)
        )
        part = (labels.codes, len(labels)) if labels else (Tally.total(len(table)).part, 1)
        people, total = Tally(*part), Tally(*part, weight)
        if not isinstance(inside, bool):
            people = Tally(*part, Numbers(inside.astype(float)))
            total = Tally(*part, weight.only(inside) if weight else None)
        whole = (
            Tally(strata.codes, len(strata), weight) if strata else Tally.total(len(table), weight)
        )
        bounds = []
        for (end, value), bound in self._ends.items():
            with faults.at(end):
                rows = self._rows_for(value, table, labels, columns)
                divisor = (
                    people if self.mean is not None else None if share(bound) is None else whole
                )
                bounds.append(Bound(end, _size(bound), divisor, rows, value))
                if (
                    value
                    and rows is not None
                    and not len(rows)
                    and end == "min"
                    and _size(bound) > 0
                    and self.mean is None
                ):
                    raise InputError(f"nobody with {value!r} is eligible, so {bound} cannot be met")
        faults.raise_any()
        name, shared = (
            str(self.name or self.default_name),
            labels.within(strata) if labels and strata else None,
        )
        notes = tuple(self._left_out(table, labels, inside))
        return LimitRule(
            name, key, self, total if weight else people, tuple(bounds), labels, shared, notes
        )

    def _rows_for(
        self, value: str | None, table: Table, labels: Labels | None, columns: dict[str, Labels]
    ) -> Ints | None:
        """The sums that a bound applies to; None for all. A value is one of `per`, or `within`."""
        if labels is None or value is None and not labels.blank.any():
            return None
        if value is None:
            return np.flatnonzero(~labels.blank)
        refusals = []
        for column in reversed(columns.values()):
            try:
                return np.flatnonzero(named(column, [value], table)[labels.within(column)])
            except InputError as error:
                refusals.append(error)
        raise refusals[0]

    def _left_out(self, table: Table, labels: Labels | None, inside: Mask | bool) -> list[str]:
        """Which rows are not counted for lack of a label."""
        blanks = {}
        for column, wanted in self.where.items():
            if isinstance(wanted, tuple):
                condition = table.labels(column, needed=False)
                blanks[f"a blank {column}"] = condition.sizes[condition.blank].sum()
        if labels and labels.blank.any():
            blanks[f"an undeclared {labels.title}"] = (labels.blank[labels.codes] & inside).sum()
        return [
            f"{count(rows, 'row', 'rows')} with {what}" for what, rows in blanks.items() if rows
        ]


def _size(bound: Any) -> Fraction:
    return fraction(bound) if (part := share(bound)) is None else part


def _check_order(least: Any, most: Any) -> None:
    if (share(least) is None) == (share(most) is None) and _size(least) > _size(most):
        raise ValueError(f"min {least} is above max {most}")
