"""Plots of results. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from functools import singledispatch
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter
lazy import matplotlib.pyplot as plt

from fairopt.analyses.audits.audit import Audit
from fairopt.analyses.audits.stability import Stability
from fairopt.analyses.lotteries.draw import Draw
from fairopt.analyses.lotteries.lottery import Lottery
from fairopt.analyses.lotteries.urn import Urn
from fairopt.analyses.prices.frontier import Frontier
from fairopt.analyses.prices.path import AlphaPath
from fairopt.analyses.prices.policies import SideBySide
from fairopt.analyses.prices.price import Change, Price
from fairopt.analyses.theory.scenarios import PARITIES, Scenarios
from fairopt.analyses.theory.two_groups import TwoGroups
from fairopt.errors import InputError
from fairopt.files.disk import replacing
from fairopt.inputs.labels import Labels
from fairopt.maths.numbers import Mask
from fairopt.problem.problem import Problem
from fairopt.problem.result import Result
from fairopt.summary import spaced, visible

# Okabe and Ito's colours, which stay apart under colour blindness.
COLOURS = BLUE, RED, *_ = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#000000"]
GREY = "#9A9A9A"
MOST_GROUPS, MOST_LINES, MOST_DOTS = 24, 12, 250
HEADLINE_RATES = [
    "selection_rate",
    "true_positive_rate",
    "false_positive_rate",
    "positive_predictive_value",
]
SIZE = 7.5, 4.2


def plot(result: Any, ax: Any = None) -> Any:
    """Plot a Result, or that of any analysis which has a picture."""
    if ax is None:
        ax = plt.subplots(figsize=SIZE, layout="constrained")[1]
    _draw(result, ax)
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def figure(result: Any) -> Figure:
    """The plot on a figure of its own, outside pyplot's global state."""
    if isinstance(result, Scenarios):
        return _scenarios(result)
    page = Figure(SIZE, layout="constrained")
    rows = len(plot(result, page.subplots()).get_yticks())
    page.set_figheight(max(SIZE[1], 1.2 + 0.32 * rows))
    return page


def save(result: Any, path: Path) -> None:
    with replacing(path) as draft:
        figure(result).savefig(draft, dpi=150)


@singledispatch
def _draw(result: Any, ax: Any) -> None:
    raise InputError(f"there is no plot for a {type(result).__name__}")


def _label(text: Any, most: int = 32) -> str:
    text = visible(str(text))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def _largest(
    problem: Problem, groups: Labels, title: str, ax: Any, most: int = MOST_GROUPS
) -> dict[int, str]:
    """The positions and the names of the groups to draw. The title says if some are left out."""
    words = problem.table.words
    rest = f" (the {most} largest of {len(groups):,} groups)" * (len(groups) > most)
    by = _label(words.title(groups.title), 48)
    ax.set_title(f"{title}, by {by}{rest}", loc="left", fontsize="medium")
    shown = np.sort(np.argsort(-groups.sizes, kind="stable")[:most]).tolist()
    return {group: _label(words.label(groups.text[group])) for group in shown}


def _rows(ax: Any, labels: Sequence[str]) -> None:
    ax.set_yticks(range(len(labels)), labels)
    ax.set_ylim(len(labels) - 0.4, -0.6)


def _legend(ax: Any, handles: Sequence[Any], columns: int = 4) -> None:
    labels = [handle.get_label() for handle in handles]
    ax.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4.2,
        ncols=columns,
        frameon=False,
        fontsize="small",
    )


class Marks(NamedTuple):
    """The plot of a list, with marks for some of its people alone."""

    result: Result
    people: Mask


class Firmness(NamedTuple):
    """The same for a stability check."""

    stability: Stability
    people: Mask


class Chances(NamedTuple):
    """The plot of a lottery. Unless all have an equal claim, it marks some `people` alone."""

    result: Result
    urn: Urn
    people: Mask | None = None


@_draw.register
def _selection(result: Result, ax: Any) -> None:
    if isinstance(result, Draw) and result.problem.equal_claims:
        return _chances(Chances(result, result.urn), ax)
    return _marks(Marks(result, np.ones(len(result.mask), bool)), ax)


@_draw.register
def _marks(marks: Marks, ax: Any) -> None:
    """Each person stands at the offer that they got, or else at their best."""
    result, marked = marks
    objective, groups = result.problem.objective, result.problem.main_groups
    shown = _largest(result.problem, groups, "Who is selected", ax)
    if objective.additive:
        of_choice = objective.values(log_unit=objective.log_unit * (abs(objective.log_unit) > 500))
        ax.set_xlabel(f"Welfare differential at alpha {result.problem.alpha:g}")
    else:
        of_choice = 100 * pd.Series(objective.key).rank(pct=True).to_numpy()
        ax.set_xlabel("Percentile of merit under leximin")
    value = of_choice[result.shown]
    styles: dict[bool, Any] = {
        True: {"color": BLUE, "marker": "o", "label": "selected"},
        False: {"color": RED, "marker": "x", "label": "not selected"},
    }
    if groups.sizes.max() > MOST_DOTS:
        ax.set_xlabel(f"{ax.get_xlabel()} (at most {MOST_DOTS} marks a group)")
    labels, many = [], groups.sizes.max() > 30
    for row, (group, name) in enumerate(shown.items()):
        members = np.flatnonzero(groups.codes == group)
        labels.append(f"{name}\n{result.mask[members].sum():,} of {len(members):,}")
        for selected, style in styles.items():
            values = np.sort(value[members[(result.mask[members] == selected) & marked[members]]])
            dots = int(np.ceil(len(values) * min(1, MOST_DOTS / len(members))))
            values = values[np.linspace(0, len(values) - 1, dots).astype(int)]
            height = row + many * 0.6 * (np.arange(dots) * 0.618 % 1 - 0.5)
            ax.plot(values, height, linestyle="", markersize=3 if many else 7, alpha=0.75, **style)
    _rows(ax, labels if len(labels) <= 8 else [label.replace("\n", ", ") for label in labels])
    handles = [Line2D([], [], linestyle="", **style) for style in styles.values()]
    ranked = result.by_ranking
    if len(ranked := ranked[marked[result.problem.choices.person[ranked]]]):
        handles.append(
            ax.axvline(
                of_choice[ranked].min(),
                color="black",
                linestyle="--",
                linewidth=1,
                label="cut-off on merit alone",
            )
        )
    value = value[marked]
    sizes = abs(value[value != 0])
    if len(sizes) and sizes.max() > 30 * np.median(sizes):
        if value.min() > 0:
            ax.set_xscale("log")
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(np.quantile(sizes, 0.2))))
    _legend(ax, handles)


@_draw.register
def _change(change: Change, ax: Any) -> None:
    groups = (
        change.dearest.groups
        if isinstance(change, Price)
        else change.constrained.problem.main_groups
    )
    shown = _largest(change.constrained.problem, groups, "Share selected", ax)
    bars = []
    for column, label, colour, shift in (
        ("unconstrained", "without parity", GREY, -0.2),
        ("constrained", "with parity", BLUE, 0.2),
    ):
        rates = (change.tabulate(groups)[column] / groups.sizes).iloc[list(shown)]
        bars.append(ax.barh(np.arange(len(shown)) + shift, rates, 0.38, color=colour, label=label))
        ax.bar_label(bars[-1], fmt="{:.1%}", padding=3, fontsize="x-small")
    _rows(ax, list(shown.values()))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    ax.margins(x=0.08)
    _legend(ax, bars)


@_draw.register
def _audit(audit: Audit, ax: Any) -> None:
    groups = audit.main.groups
    shown = _largest(audit.result.problem, groups, "Rates with 95% intervals", ax)
    names, handles = [name for name in HEADLINE_RATES if name in audit.gaps.index], []
    for i, (name, colour, marker) in enumerate(zip(names, COLOURS, "os^D")):
        rates = audit.intervals.loc[name].iloc[list(shown)]
        height = np.arange(len(shown)) + 0.18 * (i - (len(names) - 1) / 2)
        ax.hlines(height, rates.low, rates.high, colour, linewidth=1)
        handles += ax.plot(
            rates.value, height, marker, color=colour, markersize=4, label=name.replace("_", " ")
        )
    _rows(ax, list(shown.values()))
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, handles, 2)


@_draw.register
def _path(path: AlphaPath, ax: Any) -> None:
    alone = "_without_parity" * bool(path.problem.parity)
    rate = path.problem.rates[-1 if len(path.problem.rates) == 2 else 0]
    words = rate.name.replace("_", " ").capitalize()
    rates = path.by_group[rate.name + alone].unstack(sort=False)
    title = words + " without parity" * bool(alone)
    shown = _largest(path.problem, path.problem.main_groups, title, ax, MOST_LINES)
    if path.exact:
        rates.loc[path.max_alpha] = rates.iloc[-1]
    handles = []
    for i, (group, name) in enumerate(shown.items()):
        style = {
            "color": COLOURS[i % 6],
            "linestyle": "-" if i < 6 else "--",
            "label": name,
        }
        # A list holds until it changes. On a grid, that happens somewhere between two points.
        steps = (
            {"drawstyle": "steps-post"} if path.exact else {"drawstyle": "steps-mid", "marker": "."}
        )
        handles += ax.plot(rates.iloc[:, group], **steps, **style)
    if path.problem.alpha <= path.max_alpha:
        handles.append(
            ax.axvline(path.problem.alpha, color=GREY, linestyle=":", label="alpha in use")
        )
    ax.set_xlabel("Alpha: priority for the worse off")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, handles)


@_draw.register
def _frontier(frontier: Frontier, ax: Any) -> None:
    table, disparity = frontier.table, frontier.parity.disparity
    if table.share_of_gain.notna().any():
        cost, words = table.share_of_gain, "Share of the gain lost"
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        cost, words = table.equivalent_utility_lost, "Equivalent utility lost"
    # A list that meets one bound meets the looser ones, so each cost holds until the next point.
    style = {"drawstyle": "steps-post", "color": BLUE, "markersize": 4}
    handles = ax.plot(cost, "o-", label=_label(spaced(frontier.rule), 60), **style)
    if table.index.min() <= frontier.parity.bound <= table.index.max():
        handles.append(
            ax.axvline(
                float(frontier.parity.bound),
                color=GREY,
                linestyle=":",
                label=f"{disparity.key} in use",
            )
        )
    ax.set_ylim(bottom=-0.03 * ax.get_ylim()[1])
    ax.set_title(f"{words} to parity", loc="left", fontsize="medium")
    ax.set_xlabel(f"The {disparity.name} allowed between groups")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, handles)


@_draw.register
def _policies(policies: SideBySide, ax: Any) -> None:
    sizes, places = (
        policies.by_group[c].unstack("policy", sort=False) for c in ("candidates", "selected")
    )
    shown = sizes.max(axis=1).nlargest(MOST_LINES).index.sort_values()
    rest = f" (the {MOST_LINES} largest of {len(sizes):,} groups)" * (len(sizes) > MOST_LINES)
    words = next(iter(policies.results.values())).problem.table.words
    title = f"Places under each policy, by {_label(words.title(sizes.index.name))}{rest}"
    ax.set_title(title, loc="left", fontsize="medium")
    bars, height = [], 0.8 / places.shape[1]
    for i, (name, column) in enumerate(places.loc[shown].items()):
        rows, style = (
            np.arange(len(shown)) - 0.4 + (i + 0.5) * height,
            {"color": COLOURS[i % 6], "hatch": "//" * (i // 6)},
        )
        bars.append(ax.barh(rows, column, 0.92 * height, label=_label(name), **style))
        ax.bar_label(bars[-1], fmt="{:,.0f}", padding=3, fontsize="x-small")
    _rows(ax, [_label(words.label(group)) for group in shown])
    ax.margins(x=0.08)
    _legend(ax, bars)


def _against_merit(result: Result, shares: np.ndarray, title: str, ax: Any) -> None:
    """A share for each person, against their rank."""
    _in_order(result.problem, result.in_order(result.problem.competing), shares, title, ax)
    ax.set(xlabel="Rank on merit", ylim=(-0.04, 1.04))


def _in_order(problem: Problem, order: np.ndarray, shares: np.ndarray, title: str, ax: Any) -> None:
    groups, handles = problem.main_groups, []
    shown = _largest(problem, groups, title, ax, MOST_LINES)
    for i, (group, name) in enumerate(shown.items()):
        ranks = np.flatnonzero(groups.codes[order] == group)
        ranks = ranks[:: len(ranks) // (2 * MOST_DOTS) + 1]
        style = {"color": COLOURS[i % 6], "markersize": 3.5, "label": name}
        handles += ax.plot(ranks + 1, shares[order[ranks]], "os^Dv"[i % 5], alpha=0.75, **style)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    _legend(ax, handles)


@_draw.register
def _lottery(lottery: Lottery, ax: Any) -> None:
    _chances(Chances(lottery.best, lottery.urn), ax)


@_draw.register
def _chances(subject: Chances, ax: Any) -> None:
    result, urn, marked = subject
    problem, chances = result.problem, urn.person_chances
    if not problem.equal_claims:
        shares = chances if marked is None else np.where(marked, chances, np.nan)
        return _against_merit(result, shares, "Chance of a place", ax)
    order = problem.competing[
        np.lexsort((urn.roll.place[problem.competing], chances[problem.competing]))
    ]
    _in_order(problem, order, chances, "Chance of a place", ax)
    ax.set(
        xlabel="Candidates, from the lowest chance to the highest",
        ylim=(0, 1.08 * chances.max() or 1),
    )
    return None


@_draw.register
def _stability(stability: Stability, ax: Any) -> None:
    _firmness(Firmness(stability, np.ones(len(stability.result.mask), bool)), ax)


@_draw.register
def _firmness(subject: Firmness, ax: Any) -> None:
    stability, marked = subject
    shares = np.where(marked, stability.table.share_selected, np.nan)
    _against_merit(stability.result, shares, "Share of the samples that give a place", ax)


def _curves(model: TwoGroups, metric: str, max_alpha: float, colour: str, ax: Any) -> None:
    curves = model.curves(np.linspace(0, max_alpha, 91).tolist(), [metric])[metric]
    ax.plot(curves.majority, color=colour)
    ax.plot(curves.protected, color=colour, linestyle="--")
    for low, _ in model.implied_alpha(metric):
        if low <= max_alpha:
            ax.plot(low, model.rates(low, metric).majority, "o", color=colour, markersize=5)
    ax.set_ylim(-0.04, 1.04)


def _two_group_keys(colour: str) -> list[Line2D]:
    keys: Any = [("majority", "-", ""), ("protected", "--", ""), ("parity begins", "", "o")]
    return [
        Line2D([], [], color=colour, label=label, linestyle=line, marker=mark)
        for label, line, mark in keys
    ]


@_draw.register
def _two_groups(model: TwoGroups, ax: Any) -> None:
    _curves(model, "selection_rate", 3, BLUE, ax)
    ax.set(xlabel="Alpha", ylabel="Selection rate")
    _legend(ax, _two_group_keys(BLUE))


def _scenarios(scenarios: Scenarios) -> Figure:
    names, shares = (list(dict.fromkeys(part)) for part in zip(*scenarios.models))
    metrics = max(map(scenarios.metrics, scenarios.models.values()), key=len)
    page = Figure((max(3.6 * len(shares), 7), 2.7 * len(metrics) + 0.8), layout="constrained")
    axes = page.subplots(len(metrics), len(shares), sharex=True, sharey=True, squeeze=False)
    colours = {name: COLOURS[i % 6] for i, name in enumerate(names)}
    for (name, share), model in scenarios.models.items():
        column = axes[:, shares.index(share)]
        column[0].set_title(f"{share:.0%} selected", fontsize="medium")
        column[-1].set_xlabel("Alpha")
        for ax, first, metric in zip(column, axes[:, 0], scenarios.metrics(model)):
            _curves(model, metric, scenarios.max_alpha, colours[name], ax)
            first.set_ylabel(PARITIES[metric])
            ax.spines[["top", "right"]].set_visible(False)
    keys = [
        Line2D([], [], color=colour, linewidth=5, label=_label(name))
        for name, colour in colours.items()
    ]
    page.legend(
        handles=keys + _two_group_keys("black"), loc="outside lower center", ncols=6, frameon=False
    )
    return page
