"""Constraints written in Pyomo, read into rows. Pyomo is imported only if there are some."""

import math
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
lazy from pyomo.common.errors import PyomoException
lazy from pyomo.common.gc_manager import PauseGC
lazy from pyomo.core import Binary, Constraint, Var, inequality
lazy from pyomo.core.expr import EqualityExpression
lazy from pyomo.core.expr.relational_expr import RelationalExpression
lazy from pyomo.repn import generate_standard_repn

from fairopt.errors import InputError, Key, nearest
from fairopt.inputs.spec import LARGEST, show
from fairopt.maths.numbers import Floats, Numbers, fraction
from fairopt.rules.rows import Link, Rows, Unknowns
from fairopt.rules.rule import Check, Rule
from fairopt.rules.tally import Pick, Tally
from fairopt.summary import count


@dataclass(frozen=True, eq=False)
class CustomRule(Rule):
    """Where the rows have a user's own variables, `witness` finds values that suit a selection."""

    family: Rows
    witness: Callable[[Pick], Floats | None] | None = None

    @property
    def requires(self) -> str:
        constraints = count(self.family.size, "constraint", "constraints")
        return f"{constraints} in Python" + ", with other variables" * bool(self.family.link)

    def state(self) -> list[Rows]:
        return [replace(self.family, name=self.name)]

    def check(self, pick: Pick) -> Check:
        if not self.family.link:
            return super().check(pick)
        met = self.witness is not None and self.witness(pick) is not None
        return Check(self.name, self.requires, math.nan, math.nan, met)


class Variables(pd.Series):
    """A Series whose comparisons give constraints, so `x.groupby(...).sum() <= 1` works."""

    @property
    def _constructor(self) -> type:
        return Variables

    def _compare(self, other: Any, relation: Callable) -> pd.Series:
        others = other.loc[self.index] if isinstance(other, pd.Series) else other
        pairs = zip(self, others if np.ndim(others) else [others] * len(self))
        return pd.Series([relation(left, right) for left, right in pairs], self.index, object)

    def __le__(self, other: Any) -> pd.Series:
        return self._compare(other, operator.le)

    def __ge__(self, other: Any) -> pd.Series:
        return self._compare(other, operator.ge)

    def __eq__(self, other: Any) -> pd.Series:
        return self._compare(other, operator.eq)


def apply_function(function: Callable, key: Key, candidates: pd.DataFrame) -> CustomRule:
    """Call a user's `function(x, candidates)` and read the constraints that it returns.

    `candidates` has a row for each choice, and is indexed by id, or by (id, offer).
    """
    name = getattr(function, "__name__", "<")
    name = f"constraint {int(key[-1]) + 1}" if name.startswith("<") else name
    with PauseGC():
        x = Var(range(len(candidates)), domain=Binary, name="x")
        x.construct()
        variables = np.fromiter(x.values(), object)
        try:
            returned = function(Variables(variables, candidates.index), candidates)
            relations = list(_flatten(returned))
        except KeyError as error:
            hint = nearest(error.args[0], [*candidates.columns, *candidates.index[:10_000]])
            raise InputError(f"{name}: no eligible id or column {error}{hint}") from error
        except Exception as error:
            # Pyomo raises this where Python asks a comparison for its truth, as `and` does.
            hint = "; return a list of comparisons" if isinstance(error, PyomoException) else ""
            cause = str(error).partition("\n")[0].strip()
            raise InputError(f"{name} raised {type(error).__name__}: {cause}{hint}") from error
        return CustomRule(name, key, read(name, relations, variables))


def _flatten(returned: Any) -> Iterator[Any]:
    if isinstance(returned, Mapping):
        returned = returned.values()
    if isinstance(returned, tuple) and len(returned) == 3 and not _is_relation(returned[1]):
        yield inequality(*returned)
    elif isinstance(returned, Iterable) and not isinstance(returned, str):
        for item in returned:
            yield from _flatten(item)
    elif returned is not Constraint.Skip:
        yield returned


def _is_relation(value: Any) -> bool:
    return isinstance(value, RelationalExpression | bool | np.bool_)


def _linear(name: str, relation: Any) -> Iterator[tuple[Any, list, list, Any]]:
    """A relation as rows (lower, variables, coefficients, upper)."""
    if not _is_relation(relation):
        raise InputError(f"{name} must give comparisons such as x[a] <= x[b], not {show(relation)}")
    if isinstance(relation, bool | np.bool_):  # a sum over nobody
        yield (0 if relation else 1), [], [], math.inf
        return
    if np.any(getattr(relation, "strict", False)):
        raise InputError(f"{name}: write <= or >=, not < or >")
    sides = [generate_standard_repn(side, quadratic=False) for side in relation.args]
    for left, right in zip(sides, sides[1:]):
        if not (left.is_linear() and right.is_linear()):
            raise InputError(f"{name} is not linear in its variables")
        weights = [*left.linear_coefs, *(-weight for weight in right.linear_coefs)]
        constants = left.constant, right.constant
        if constants[0] == -math.inf or constants[1] == math.inf:
            continue
        if not all(abs(number) < LARGEST for number in (*weights, *constants)):
            raise InputError(f"{name} has a missing or infinite number")
        upper = fraction(right.constant) - fraction(left.constant)
        lower = upper if isinstance(relation, EqualityExpression) else -math.inf
        yield lower, [*left.linear_vars, *right.linear_vars], weights, upper


def read(
    name: str,
    relations: Iterable[Any],
    x: Sequence[Any] | np.ndarray,
    unknowns: Unknowns | None = None,
) -> Rows:
    """Pyomo relations over the people's variables `x`, and a user's own `unknowns`, as rows."""
    index = {
        id(variable): i
        for i, variable in enumerate([*x, *(unknowns.variables if unknowns else ())])
    }
    rows = [row for relation in relations for row in _linear(name, relation)] or [(0, [], [], 0)]
    lower, variables, weights, upper = zip(*rows)
    part = np.repeat(np.arange(len(rows)), list(map(len, variables)))
    member = np.array([index.get(id(v), -1) for row in variables for v in row], int)
    if (member < 0).any():
        advice = "use x, or add variables of your own to build_model(problem)"
        raise InputError(f"{name} uses a variable that is not x; {advice}")
    typed = pd.Series([weight for row in weights for weight in row], dtype=object)

    def tally(chosen: np.ndarray, first: int) -> Tally:
        weight = Numbers(typed[chosen].to_numpy(float), typed[chosen])
        return Tally(part[chosen], len(rows), weight, member[chosen] - first)

    people = member < len(x)
    link = Link(unknowns, tally(~people, len(x))) if unknowns and not people.all() else None
    return Rows(name, [(1, tally(people, 0))], lower, upper, link)
