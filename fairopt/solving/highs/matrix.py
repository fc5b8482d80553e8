"""A model as the arrays that HiGHS takes, scaled so that its tolerances do no harm."""

from collections.abc import Sequence
from typing import NamedTuple

import highspy
import numpy as np

from fairopt import tuning
from fairopt.errors import StoppedError
from fairopt.maths.numbers import Floats, Ints, Mask

FAR = 1e18  # HiGHS still reads a bound of this size as finite


class Variables(NamedTuple):
    gain: Floats
    least: Floats
    most: Floats
    integer: Mask


class Constraints(NamedTuple):
    """lower ≤ Ax ≤ upper. A has `weight` at each (`row`, `column`), once and in order of row."""

    lower: Floats
    upper: Floats
    row: Ints
    column: Ints
    weight: Floats


class Matrix:
    """HiGHS sees row i times `row_scale[i]`, and variable j divided by `column_scale[j]`.

    Both are powers of two, which lose no digit.
    """

    def __init__(
        self, variables: Variables, constraints: Constraints, unchecked: Sequence[int] = ()
    ) -> None:
        self.gain, self.least, self.most, self.integer = map(np.array, variables)
        self.lower, self.upper, self.row, self.column, self.weight = map(np.array, constraints)
        self._scale_columns()
        self._drop_what_hardly_matters()
        self._scale_rows(in_steps=self._loosen_fine_rows(unchecked))

    def _scale_columns(self) -> None:
        """Count a level in people, so that the solver's tolerance on it is a small part of one."""
        largest = np.zeros(len(self.gain))
        np.maximum.at(largest, self.column, abs(self.weight))
        level = ~self.integer & (self.most - self.least <= 1) & (largest > 1)
        self.column_scale = np.where(level, np.ldexp(1.0, -np.frexp(largest)[1]), 1)
        self.weight *= self.column_scale[self.column]
        self.gain *= self.column_scale
        self.least, self.most = self.least / self.column_scale, self.most / self.column_scale

    def _largest_in_rows(self, sizes: Floats) -> Floats:
        largest = np.zeros(len(self.lower))
        np.maximum.at(largest, self.row, sizes)
        return largest

    def _drop_what_hardly_matters(self) -> None:
        """Take out fixed variables, and negligible entries on bounded integers.

        Each row is loosened by all that its dropped entries could add, so nothing valid is lost.
        """
        least, most = self.least[self.column], self.most[self.column]
        size = abs(self.weight) * (least < most)
        negligible = size < tuning.NEGLIGIBLE_ENTRY * self._largest_in_rows(size)[self.row]
        gone = (least == most) | negligible & self.integer[self.column] & np.isfinite(most - least)
        low, high = np.sort(self.weight[gone] * [least[gone], most[gone]], axis=0)
        rounding = 4 * np.spacing(abs(high)) * (high % 1 != 0)
        self.lower -= np.bincount(self.row[gone], high + rounding, len(self.lower))
        self.upper -= np.bincount(self.row[gone], low - rounding, len(self.lower))
        self.row, self.column, self.weight = self.row[~gone], self.column[~gone], self.weight[~gone]

    def _loosen_fine_rows(self, unchecked: Sequence[int]) -> Mask:
        """HiGHS can miss a solution that only just meets a row whose entries have many digits.

        Such a row gets a margin, which is less than its step if it has one. An exact check must
        reject what the margin lets in, so a row with an `unchecked` variable gets none. The result
        marks the rows that have both a margin and a step.
        """
        largest = self._largest_in_rows(abs(self.weight))
        step = self._steps(largest)
        fine = step < tuning.FINE_STEP * largest
        fine[self.row[np.isin(self.column, unchecked)]] = False
        margin = np.minimum(tuning.ROW_MARGIN * largest, np.where(step, step / 4, np.inf)) * fine
        self.lower, self.upper = self.lower - margin, self.upper + margin
        return fine & (step > 0)

    def _steps(self, largest: Floats) -> Floats:
        """What divides each row's entries on integers: 0 if HiGHS cannot resolve that."""
        place = 10 ** (
            np.floor(np.log10(np.where(largest, largest, 1))) + 1 - tuning.RESOLVED_DIGITS
        )
        places = self.weight / place[self.row] * self.integer[self.column]
        whole, divisor = np.rint(places), np.zeros(len(place), np.int64)
        np.gcd.at(divisor, self.row, whole.astype(np.int64))
        resolved = self._largest_in_rows(abs(places - whole)) * place <= 4 * np.spacing(largest)
        return np.where(divisor, divisor * place, largest) * resolved

    def _scale_rows(self, in_steps: Mask) -> None:
        """Bring each row's largest entry into range; to the top of it if the row has tiny ones.

        A row `in_steps` goes to the bottom, or HiGHS might round its margin away.
        """
        size, top = abs(self.weight), tuning.LARGEST_EXPONENT
        largest = self._largest_in_rows(size)
        wide = self._largest_in_rows(size < tuning.NEGLIGIBLE_ENTRY * largest[self.row]) > 0
        exponent = np.frexp(largest)[1]
        wanted = np.select([wide, in_steps], [top, 1], np.clip(exponent, 1, top))
        self.row_scale = np.ldexp(1.0, wanted - exponent)
        self.weight *= self.row_scale[self.row]
        self.lower = np.minimum(self.lower * self.row_scale, FAR)
        self.upper = np.maximum(self.upper * self.row_scale, -FAR)
        if (abs(self.weight) < tuning.SMALLEST_ENTRY).any():
            raise StoppedError(
                "HiGHS cannot read a constraint whose coefficients span over 13 digits; "
                "bound your variables, or give them larger units."
            )

    def add_binary(self, gain: float, weights: Floats) -> None:
        """A last variable, with a weight for each scaled row."""
        rows = np.flatnonzero(abs(weights) >= tuning.SMALLEST_ENTRY)
        ends = np.searchsorted(self.row, rows, "right")
        self.row, self.column = (
            np.insert(self.row, ends, rows),
            np.insert(self.column, ends, len(self.gain)),
        )
        self.weight = np.insert(self.weight, ends, weights[rows])
        self.gain, self.integer = np.append(self.gain, gain), np.append(self.integer, True)
        self.least, self.most = np.append(self.least, 0), np.append(self.most, 1)
        self.column_scale = np.append(self.column_scale, 1)

    def arguments(self, integer: Mask) -> tuple:
        """For `Highs.passModel`, which is asked to minimize the negated gain."""
        starts = np.searchsorted(self.row, np.arange(len(self.lower) + 1)).astype(np.int32)
        return (
            *(len(self.gain), len(self.lower), len(self.weight)),
            *(int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize), 0.0, -self.gain),
            *(self.least, self.most, self.lower, self.upper),
            *(starts, self.column.astype(np.int32), self.weight, integer.astype(np.int32)),
        )
