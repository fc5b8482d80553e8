"""Resource constraints as users write them: budgets, quotas and standards."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, PlainValidator, model_validator

from fairopt.errors import Faults, Key
from fairopt.inputs.labels import Labels, text_of_label
from fairopt.inputs.spec import Frozen, Name, Names, amount, json_types, several, share
from fairopt.inputs.spellings import meanings
from fairopt.inputs.table import Table
from fairopt.inputs.where import Conditions, in_words, matches
from fairopt.inputs.words import Words
from fairopt.maths.numbers import Mask, Numbers, fraction
from fairopt.rules.bounds import Bound, LimitRule
from fairopt.rules.parts import Parts
from fairopt.rules.rule import Constraint
from fairopt.rules.tally import Tally
from fairopt.summary import as_typed, count, listing

ENDS = {"min": "at least", "max": "at most"}
ALL = "all"


def _end(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return ALL if isinstance(value, str) and value.strip().lower() == ALL else amount(value)
    if not value:
        raise ValueError("give a bound for at least one value")
    labels = list(map(text_of_label, value))
    if (twice := meanings(labels).duplicated()).any():
        raise ValueError(f"{labels[twice.argmax()]!r} has a bound already, in another spelling")
    return Frozen(zip(labels, (None if end is None else amount(end) for end in value.values())))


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
    min: End | None = Field(default=None, description="A number, a share, these by value, or all.")
    max: End | None = Field(default=None, description="A number, a share, or these by value.")

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if not self._ends:
            raise ValueError("give min, max or both")
        if self.sum is not None and self.mean is not None:
            raise ValueError("give sum or mean, not both")
        if self.max == ALL:
            raise ValueError("all is a value of min, not of max")
        if self.takes_all and not (self.where and self.column is self.per is self.within is None):
            raise ValueError(
                "min: all needs where, and goes with none of sum, mean, per and within"
            )
        if self.is_share and (self.mean is not None or not (self.where or self.per is not None)):
            raise ValueError("a share needs where or per, and applies to a count or a sum")
        if self.per is self.within is None and any(key is not None for _, key in self._ends):
            raise ValueError("bounds by value need per or within")
        for (end, key), bound in self._ends.items() if not self.takes_all else ():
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
            if bound is not None
        }

    @property
    def _labels_named(self) -> list[str]:
        """The keys of its mappings. One whose bound is None only names a label."""
        mappings = (bounds for bounds in (self.min, self.max) if isinstance(bounds, dict))
        return list(dict.fromkeys(label for bounds in mappings for label in bounds))

    @property
    def takes_all(self) -> bool:
        return self.min == ALL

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
        if conditions := [f"{column} {wanted}" for column, wanted in self.where.items()]:
            words.append(f"where {' and '.join(conditions)}")
        for key, names in {"per": self.per, "within": self.within}.items():
            if names is not None:
                words.append(f"{key} {' × '.join(map(str, several(names)))}")
        return " ".join(words)

    def _quantity(self, words: Words) -> str:
        kind = "average" if self.sum is None else "total"
        return "number selected" if self.column is None else f"{kind} {words.column(self.column)}"

    def _each(self, words: Words) -> str:
        pairs = {"for each": self.per, "within each": self.within}.items()
        return "".join(
            f" {each} {words.column(names)}" for each, names in pairs if names is not None
        )

    def stated(self, words: Words) -> str:
        conditions = listing(in_words(*condition, words) for condition in self.where.items())
        if self.takes_all:
            most = "" if self.max is None else f", up to {as_typed(self.max)}"
            return f"everyone eligible whose {conditions} is selected{most}"
        whose = (
            f"{' of those' * (self.column is not None)} whose {conditions}" if conditions else ""
        )
        bounds, quantity = [], self._quantity(words)
        for end, relation in ENDS.items():
            mine = {key: bound for (which, key), bound in self._ends.items() if which == end}
            texts = [
                as_typed(b) + (f" for {words.label(key)}" if key else "") for key, b in mine.items()
            ]
            bounds += [f"{relation} {listing(texts)}"] * bool(texts)
        whole = f"the {quantity} of " * (self.column is not None) + "all those selected"
        of = f" of {whole}{' there' * (self.within is not None)}" * self.is_share
        each = self._each(words).strip()
        return f"{each}{', ' * bool(each)}the {quantity}{whose} is {' and '.join(bounds)}{of}"

    def topic(self, words: Words) -> str:
        by = f" by {listing(map(words.column, self.where))}" if self.where else ""
        return f"the rule on the {self._quantity(words)}{by}{self._each(words)}"

    def apply(self, key: Key, table: Table) -> LimitRule:
        inside, weight, columns = self._read(table)
        remarks = self._left_out(table)
        if self.takes_all and (
            gone := len(np.unique(table.choices.person[inside & table.excluded]))
        ):
            inside = inside & ~np.asarray(table.excluded)
            remarks.append(f"does not count {count(gone)} whom exclude names, or who withdrew")
        parts = Parts(table, columns, self._labels_named)
        faults = Faults()
        for (end, value), bound in self._ends.items():
            with faults.at(end):
                if value is not None:
                    parts.locate(value, end == "min" and self.mean is None and _size(bound) > 0)
        faults.raise_any()
        labels, strata = parts.labels, parts.strata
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
            if bound == ALL:
                bound = len(np.unique(table.choices.person[inside]))
            divisor = people if self.mean is not None else None if share(bound) is None else whole
            bounds.append(Bound(end, _size(bound), divisor, parts.sums(value), value))
        name, remarks = str(self.name or self.default_name), remarks + parts.remarks(inside)
        tally = total if weight else people
        return LimitRule(
            name, key, self, tally, tuple(bounds), labels, parts.shared, tuple(remarks), table.words
        )

    def _read(self, table: Table) -> tuple[Any, Numbers | None, dict[str, Labels]]:
        """The rows that it counts (True for all), their weights, and `within` and `per`."""
        faults, weight = Faults(), None
        inside: Mask | bool = not self.where  # nobody, should the conditions be faulty
        columns: dict[str, Labels] = {}
        with faults.at("where"):
            if self.where:
                inside = matches(table, self.where)
        with faults.at("mean" if self.sum is None else "sum"):
            if self.column is not None:
                weight = table.numbers(self.column, needed=self.is_share or inside)
        for name, needed in {"within": self.is_share or inside, "per": inside}.items():
            with faults.at(name):
                if getattr(self, name) is not None:
                    columns[name] = table.parts(getattr(self, name), needed)
        faults.raise_any()
        return inside, weight, columns

    def _left_out(self, table: Table) -> list[str]:
        blanks = {column: wanted.blanks(table, column) for column, wanted in self.where.items()}
        return [
            f"does not count {count(rows, 'row', 'rows')} with a blank {column}"
            for column, rows in blanks.items()
            if rows
        ]


def _size(bound: Any) -> Fraction:
    return fraction(bound) if (part := share(bound)) is None else part


def _check_order(least: Any, most: Any) -> None:
    if (share(least) is None) == (share(most) is None) and _size(least) > _size(most):
        raise ValueError(f"min {least} is above max {most}")
