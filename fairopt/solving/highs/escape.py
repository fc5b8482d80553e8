"""Give a model a solution by fiat, so that HiGHS does not run its feasibility pump.

HiGHS runs the pump whenever it has no solution, and no option turns it off. On dense rows that can
hardly be met, it takes ten times as long as the search. So one more binary, the escape, makes up
what some point lacks in every row. It costs more than all other variables can gain, and so HiGHS
ends with it only if the model has no solution of its own.
"""

import numpy as np

from fairopt.maths.numbers import Floats
from fairopt.solving.highs.matrix import Matrix
from fairopt.solving.highs.worker import Report


def add_escape(matrix: Matrix, gap: float) -> tuple[Floats, float]:
    """A solution with the escape, and a gain that only solutions without it reach."""
    gain, least, most = matrix.gain, matrix.least, matrix.most
    best = np.select([gain > 0, gain < 0], [most, least], np.clip(0, least, most))
    worst = np.select([gain > 0, gain < 0], [least, most], best)
    reached = np.bincount(matrix.row, matrix.weight * best[matrix.column], len(matrix.lower))
    lacking = np.clip(reached, matrix.lower, matrix.upper) - reached
    matrix.add_binary(gain @ (worst - best) - 2 * gap - 2, lacking)
    return np.append(best, 1), gain @ worst - 1


def without_escape(report: Report) -> Report:
    """What the report says of the model itself."""
    if report.values is None or report.values[-1] < 0.5:
        return report
    status = "kInfeasible" if report.status == "kOptimal" else report.status
    return report._replace(status=status, values=None, objective=np.inf)
