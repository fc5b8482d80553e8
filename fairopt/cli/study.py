"""Commands that ask how fair parity is."""

from pathlib import Path
from typing import Annotated

import typer

import fairopt
from fairopt.cli.shared import (
    PLOTS,
    Alpha,
    Instance,
    Json,
    Plot,
    Seconds,
    Select,
    draw,
    load,
    present,
)
lazy from fairopt.analyses.theory.scenarios import Scenarios
lazy from fairopt.files.disk import check_output
lazy from fairopt.solving.memory import remembering

Points = Annotated[int, typer.Option(help="How many points on the grid.")]
MaxAlpha = Annotated[float, typer.Option(help="The largest alpha.")]
Metric = Annotated[
    str | None, typer.Option(help="A parity rule's name, or a metric to meet exactly.")
]


def sweep(
    instance: Instance,
    max_alpha: MaxAlpha = 5,
    points: Points = 50,
    metric: Metric = None,
    select: Select = None,
    plot: Plot = None,
    time_limit: Seconds = 20,
    as_json: Json = False,
) -> None:
    """Follow the selection as alpha grows, and find where welfare alone gives parity.

    Example:
      fairopt sweep talk.yaml --max-alpha 3 --plot path.png
    """
    problem = load(instance, {PLOTS: plot}, select=select)
    rules = [metric] if metric else problem.parity or ["demographic_parity"] * bool(problem.groups)
    with remembering():
        implied = [fairopt.implied_alpha(problem, rule) for rule in rules]
        path = fairopt.alpha_path(
            problem, max_alpha=max_alpha, points=points, time_limit=time_limit
        )
    draw(path, plot)
    present(as_json, path, first={"implied_alpha": implied}, status=path.status)


def frontier(
    instance: Instance,
    metric: Metric = None,
    points: Points = 20,
    alpha: Alpha = None,
    select: Select = None,
    plot: Plot = None,
    time_limit: Seconds = 20,
    as_json: Json = False,
) -> None:
    """Price a parity rule from its tightest tolerance to where it stops binding.

    Example:
      fairopt frontier talk.yaml --alpha 2 --plot frontier.png
    """
    problem = load(instance, {PLOTS: plot}, alpha=alpha, select=select)
    found = fairopt.frontier(problem, metric, points=points, time_limit=time_limit)
    draw(found, plot)
    present(as_json, found, status=found.status)


def two_groups(
    scenarios: Annotated[
        list[Path],
        typer.Argument(metavar="SCENARIO", help="YAML files with the keywords of TwoGroups."),
    ],
    selected_share: Annotated[
        list[str] | None, typer.Option(help="In place of the file's; several with commas.")
    ] = None,
    max_alpha: MaxAlpha = 3,
    plot: Plot = None,
    as_json: Json = False,
) -> None:
    """Solve the talk's continuous model of two groups.

    Example:
      fairopt two-groups instances/two_groups/*.yaml --selected-share 0.25,0.6,0.8 --plot talk.png
    """
    if plot:
        check_output(plot, PLOTS, scenarios)
    shares = [share for text in selected_share or () for share in text.split(",")]
    found = Scenarios.load(scenarios, shares, max_alpha)
    draw(found, plot)
    present(as_json, found)


COMMANDS = sweep, frontier, two_groups
