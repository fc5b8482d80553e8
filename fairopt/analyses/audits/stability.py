"""How firm a list is, if the benefits are only estimates."""

import numbers
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairopt.analyses.batch import POINT_SECONDS, spread
from fairopt.analyses.next_round import Kept
from fairopt.analyses.prices.price import Change
from fairopt.analyses.rounds.in_force import in_force
from fairopt.errors import Faults, InputError, some
from fairopt.inputs.ids import ids_of
from fairopt.inputs.spec import is_array, show
from fairopt.inputs.table import Table
from fairopt.maths.numbers import Floats
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.problem.settings import Column
from fairopt.solving.progress import ProgressOption
from fairopt.solving.solve import optimum
from fairopt.summary import Part, Summary, Titled, count

MOST_DRAWS = 10_000
ARRAY = "(the array)"  # what messages call it
LEAST_UTILITY = 0.01  # of the base, to which a sample that leaves the range is raised
FIRM = 0.9  # a place is firm if this share of the samples give it
ENDS = {"low": 0.025, "median": 0.5, "high": 0.975}


class Sample(NamedTuple):
    bits: np.ndarray  # who is selected, packed
    figures: dict[str, Any]


@dataclass(frozen=True, eq=False, repr=False)
class Stability(Summary):
    """The published `result`, beside the best list for each sample of the benefits."""

    result: Result
    samples: list[Sample]

    def _masks(self) -> Iterator[np.ndarray]:
        people = len(self.result.problem)
        return (np.unpackbits(sample.bits, count=people).view(bool) for sample in self.samples)

    @cached_property
    def by_sample(self) -> pd.DataFrame:
        return pd.DataFrame([sample.figures for sample in self.samples]).rename_axis("sample")

    @property
    def status(self) -> str:
        return self.by_sample.status.max()  # "stopped" wins

    @property
    def adjusted(self) -> int:
        """How many benefits, over all samples, were raised to keep a utility in its range."""
        return int(self.by_sample.adjusted.sum())

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each eligible person, with the share of the samples that select them."""
        shares = sum(mask.astype(int) for mask in self._masks()) / len(self.samples)
        people = self.result.table.loc[self.result.problem.ids]
        return people[["benefit", "base", "rank", "selected"]].assign(share_selected=shares)

    @property
    def intervals(self) -> pd.DataFrame:
        """The middle 95% of the samples, for each figure."""
        return _intervals(self.by_sample.drop(columns=["status", "adjusted"])).rename_axis("figure")

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """Each group's places on the published list, and in the middle 95% of the samples."""
        groups = self.result.problem.main_groups
        places = [np.bincount(groups.codes[mask], minlength=len(groups)) for mask in self._masks()]
        ends = _intervals(pd.DataFrame(places)).set_axis(groups.names)
        return self.result.by_group[["candidates", "selected"]].join(ends)

    def sentences(self) -> Iterator[str]:
        listed = self.table.share_selected[self.table.selected]
        yield (
            f"Over {count(len(self.samples), 'sample', 'samples')} of the benefits, the best list "
            f"keeps on average {listed.sum():,.1f} of the {len(listed):,} selected. Of them, "
            f"{(listed >= FIRM).sum():,} have a place in at least {FIRM:.0%} of the samples."
        )
        if self.adjusted:
            yield (
                f"{count(self.adjusted, 'sampled benefit', 'sampled benefits')} took a utility out "
                f"of its range. Each was raised to leave {LEAST_UTILITY:.0%} of the base."
            )
        if stopped := int((self.by_sample.status == "stopped").sum()):
            yield f"Time ran out in {stopped:,} of them, where the best list found counts."

    def parts(self) -> Iterator[Part]:
        yield from self.sentences()
        yield Titled("The middle 95% of the samples", self.intervals)
        yield Titled("Places in the middle 95% of the samples", self.by_group)
        doubtful = self.table[self.table.share_selected.between(1 - FIRM, FIRM, "neither")]
        if len(doubtful):
            yield Titled("In doubt, in order of merit", doubtful.sort_values("rank"), shown=40)

    def facts(self) -> dict[str, Any]:
        figures = self.fields("status", "adjusted", "intervals", "by_group")
        return {"draws": len(self.samples), **figures, "share_selected": self.table.share_selected}


def stability(
    problem: Problem | Result,
    se: Column | float | None = None,
    draws: int = 200,
    *,
    samples: pd.DataFrame | Table | np.ndarray | pd.Series | None = None,
    seed: int = 0,
    keep: Kept | None = None,
    time_limit: float | None = POINT_SECONDS,
    executor: Executor | None = None,
    progress: ProgressOption = None,
) -> Stability:
    """Solve again under independent normal errors in the benefits, or for each of `samples`.

    `se` is a column of standard errors, or one for all. `samples` has a row an id and a column a
    sample. Either may be an array with a row for each of the table's. `time_limit` applies to each
    solve.
    """
    if (se is None) == (samples is None):
        raise InputError("give either se or samples")
    if not (
        isinstance(draws, int) and 1 <= draws <= MOST_DRAWS and isinstance(seed, int) and seed >= 0
    ):
        raise InputError(f"expected 1 to {MOST_DRAWS:,} draws, and a whole seed of 0 or more")
    given, faults = problem.problem if isinstance(problem, Result) else problem, Faults()
    with faults.at("se" if samples is None else "samples"):
        values = _errors(given, se) if samples is None else _samples(given, samples)
    faults.raise_any()
    result = in_force(problem, keep, time_limit)
    problem = result.problem
    free = problem.without(*problem.parity_rules) if problem.parity else None
    solving = partial(_sample, problem, free, result.selection, time_limit)
    if samples is not None:
        return Stability(result, spread(solving, list(values.T), executor, progress))
    # Errors go to people in order of merit, so that the order of the rows plays no part.
    place = np.argsort(problem.ranking.order(np.arange(len(values))))
    work = partial(_with_errors, solving, problem.utilities.benefit, values, place)
    return Stability(result, spread(work, [(seed, k) for k in range(draws)], executor, progress))


def _errors(problem: Problem, se: Any) -> Floats:
    table = problem.table.view()
    if is_array(se):
        errors = _of_choices(problem, se)
    elif isinstance(se, str):
        errors = table.numbers(se).values
    elif isinstance(se, numbers.Real | Decimal):
        errors = np.full(len(table), float(se))
    else:
        raise InputError(f"expected a column, an array or a number, not {show(se)}")
    if len(rows := np.flatnonzero(~((errors >= 0) & (errors < np.inf)))):
        place = f"{table.place(rows)}: " * (isinstance(se, str) or is_array(se))
        raise InputError(f"{place}a standard error must be a finite number, 0 or more")
    return errors


def _of_choices(problem: Problem, values: Any) -> Floats:
    column = problem.roster.per_choice(values, problem.id)
    return problem.table.view().with_column(ARRAY, column).numbers(ARRAY).values


def _samples(problem: Problem, samples: Any) -> Floats:
    """A row for each choice. The ids and any offers are columns, or the index of a DataFrame."""
    if not isinstance(samples, pd.DataFrame | Table):
        if isinstance(samples, pd.Series):
            return _of_choices(problem, samples)[:, None]
        if not is_array(samples) or np.ndim(samples) != 2 or not np.shape(samples)[1]:
            raise InputError("expected a table or an array with a column for each sample")
        if problem.offers:
            raise InputError("with offers, give a table with a row for each id and offer")
        return np.column_stack([_of_choices(problem, one) for one in np.asarray(samples).T])
    wanted = problem.roster.index.to_frame(index=False).astype(str)
    if isinstance(samples, pd.DataFrame):
        if not set(wanted) <= set(samples):
            if samples.index.nlevels != wanted.shape[1]:
                raise InputError(f"expected the columns or the index {some(list(wanted))}")
            samples = samples.rename_axis(list(wanted)).reset_index()
        samples = Table(samples.rename(columns=str))
    keys = [samples.header(name) for name in wanted]
    names = pd.MultiIndex.from_arrays([ids_of(samples, key).astype(str) for key in keys])
    if not names.is_unique:
        raise InputError(f"{samples.place(np.flatnonzero(names.duplicated()))}: a repeated id")
    rows = names.get_indexer(pd.MultiIndex.from_frame(wanted))
    if (rows < 0).any():
        raise InputError(f"there is no row for {some(wanted.iloc[rows < 0, 0].tolist())}")
    columns, needed = samples.frame.columns.drop(keys), np.isin(np.arange(len(names)), rows)
    if not len(columns):
        raise InputError("expected a column for each sample")
    return np.column_stack([samples.numbers(name, needed).values[rows] for name in columns])


def _with_errors(solving: Any, benefit: Floats, errors: Floats, place: Any, seed: Any) -> Sample:
    return solving(benefit + errors * np.random.default_rng(seed).normal(size=len(place))[place])


def _sample(
    problem: Problem,
    free: Problem | None,
    published: Any,
    time_limit: float | None,
    benefit: Floats,
) -> Sample:
    base = problem.utilities.base
    outside = base + benefit <= 0 if problem.alpha >= 1 else base + benefit < 0
    outside &= 0 < problem.alpha < np.inf
    benefit = np.where(outside, (LEAST_UTILITY - 1) * base, benefit)
    best = optimum(problem := problem.with_benefits(benefit), time_limit)
    changes, status = {"forgone": Change(best, Result(problem, published, "given"))}, best.status
    if free:
        unconstrained = optimum(free.with_benefits(benefit), time_limit)
        changes["price_of_parity"] = Change(unconstrained, best)
        status = max(status, unconstrained.status)
    figures: dict[str, Any] = {
        "kept": np.count_nonzero(best.mask & problem.choices.selected(published))
    }
    for name, change in changes.items():
        lost = change.share_of_gain if problem.objective.additive else change.gain_lost
        figures[name] = np.maximum(lost, 0)
    return Sample(np.packbits(best.mask), figures | {"adjusted": outside.sum(), "status": status})


def _intervals(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.quantile(list(ENDS.values()), interpolation="nearest").set_axis(list(ENDS)).T
