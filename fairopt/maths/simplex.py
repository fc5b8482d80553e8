"""The best point of a concave quadratic on the simplex, by an active set method."""

import numpy as np

from fairopt.maths.numbers import Floats

RIDGE = 1e-11  # of the mean curvature; it keeps the equations solvable when lists are redundant


def best_mix(start: Floats, slope: Floats, curvature: Floats) -> Floats:
    """The weights w ≥ 0 with sum 1 that maximize slope·d − ½ d·curvature·d, for d = w − start."""
    size = len(start)
    scale = np.trace(curvature) / size + RIDGE * np.ptp(slope) or 1
    slope, curvature = slope / scale, curvature / scale + RIDGE * np.eye(size)
    weights, active = start.copy(), start > 0
    for _ in range(4 * size):
        inside = np.flatnonzero(active)
        rise = slope - curvature @ (weights - start)
        system = np.ones((len(inside) + 1,) * 2)
        system[:-1, :-1], system[-1, -1] = curvature[np.ix_(inside, inside)], 0
        step = np.linalg.solve(system, np.append(rise[inside] - rise[inside].mean(), 0))[:-1]
        room = np.divide(weights[inside], -step, np.full(len(step), np.inf), where=step < 0)
        weights[inside] += min(room.min(), 1) * step
        if room.min() < 1:
            leaving = inside[room.argmin()]
            weights[leaving], active[leaving] = 0, False
            if room.min() == 0:  # it has only just entered, so rounding is all that is left
                break
            continue
        rise = slope - curvature @ (weights - start)
        entering = np.where(active, -np.inf, rise).argmax()
        if active[entering] or rise[entering] <= rise[inside].max():
            break
        active[entering] = True
    return weights.clip(0) / weights.clip(0).sum()
