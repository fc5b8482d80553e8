"""The one function that runs the solver.

1. Presolve fixes what the rows force. If greedy's selection then meets every rule, it is optimal.
2. scales.py repeats the search for values that were too small for it to see.
3. levels/ branches on parity levels, where rows alone cannot state a rule exactly.
4. reduction/ solves each of its subproblems from a small model, with a proof for the whole.
5. exact/ makes that model's answer exact, and highs/ hands it to HiGHS.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.problem.program import BinaryProgram
from fairopt.solving.monitor import Limits, Monitor, Progress, Reason, Stop
from fairopt.solving.presolve import Domain, presolve, tightened
from fairopt.solving.subproblem import Solution, Subproblem
lazy from fairopt.solving.reduction.leximin import by_merit
lazy from fairopt.solving.scales import search_every_scale


class Answer(NamedTuple):
    """Why the solver stopped, and the best selection that it found and checked, if any."""

    status: Literal["optimal", "infeasible", "unproven"] | Reason
    solution: Solution | None = None


def optimize(
    program: BinaryProgram,
    limits: Limits | None = None,
    gap: float = tuning.GAP,
    reduce: bool = True,
    show: Callable[[Progress], None] | None = None,
    ties: bool = True,
) -> Answer:
    """A `StoppedError` means that HiGHS failed; a limit or Ctrl-C only changes the status.

    Without `ties`, any selection within the gap will do, under rules of every kind.
    """
    monitor = Monitor(program, limits or Limits(), show)
    try:
        domain = presolve(program.rows, program.choices)
        greedy = domain.greedy(program.ranking)
        if reduce and not program.broken_rule(greedy):
            return Answer("optimal", Solution(greedy))
        monitor.bound_by(0, above=greedy.view)
        solution = _search(program, domain, gap, reduce, monitor, ties)
    except Stop as stop:
        return Answer(stop.reason, _incumbent(program, monitor))
    except KeyboardInterrupt:
        return Answer("interrupted", _incumbent(program, monitor))
    finally:
        monitor.close()
    if solution is None:
        return Answer("infeasible")
    if rule := program.broken_rule(solution.selection):
        raise StoppedError(f"HiGHS gave a selection that breaks {rule}.")
    return Answer("optimal" if solution.gap <= gap else "unproven", solution)


def _search(
    program: BinaryProgram,
    domain: Domain,
    gap: float,
    reduce: bool,
    monitor: Monitor,
    ties: bool,
) -> Solution | None:
    moving = not all(band.linear for band in program.bands)
    if moving and not program.objective.additive and not _find_any(program, domain, monitor):
        return None
    if ties and has_no_gap(program, domain):
        gap = 0
    # A user's own variables may be unbounded, and then no price on their rows bounds the gain.
    reduce &= not any(rows.link and rows.link.unknowns.variables for rows in program.rows)
    families = [tightened(rows, domain) for rows in program.rows]
    if any(np.greater(*rows.bounds).any() for rows in families):
        return None
    return search_every_scale(
        Subproblem(program, families, domain, gap, reduce, monitor, ties=ties)
    )


def _find_any(program: BinaryProgram, domain: Domain, monitor: Monitor) -> bool:
    """Give the monitor some selection, if there is one.

    Where denominators move, leximin solves relaxations at length before any meets the rules.
    """
    steered = by_merit(program, domain.ranked(program.ranking))
    status, solution = optimize(steered, replace(monitor.limits, first_feasible=True), ties=False)
    if solution:
        monitor.accept(solution.selection)
    if status == "interrupted":
        raise Stop(status)
    return status != "infeasible"


def has_no_gap(program: BinaryProgram, domain: Domain) -> bool:
    """Whether the exact optimum is promised, whatever gap is asked for."""
    unweighted = all(tally.only_counts and tally.member is None for tally in program.tallies)
    return unweighted or not program.objective.additive or _enumerable(domain)


def _enumerable(domain: Domain) -> bool:
    n, offers = domain.choices.people, domain.size / domain.choices.people
    m = min(max(n // 2, domain.least), domain.most, n)
    log_selections = math.lgamma(n + 1) - math.lgamma(max(m, 0) + 1) - math.lgamma(n - m + 1)
    return log_selections + m * math.log(offers) < math.log(tuning.ENUMERABLE)


def _incumbent(program: BinaryProgram, monitor: Monitor) -> Solution | None:
    if (best := monitor.incumbent) is None:
        return None
    gain = monitor.gain(best)
    shortfall = monitor.bound - gain + (monitor.rounding(best) if program.objective.additive else 0)
    # A gain of zero may be one that underflowed, so it shows nothing.
    return Solution(best, shortfall / abs(gain) if gain else math.inf, exact=False)
