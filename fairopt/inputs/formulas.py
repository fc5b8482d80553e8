"""Columns computed from formulas. Python's own parser reads them, and nothing is ever run.

General evaluators work on one value at a time or let a blank pass as false, so the few kinds of
node that a formula may have are evaluated here, on whole columns. NaN stands for "no number", and
it spreads through comparisons too.
"""

import ast
import datetime
from collections.abc import Callable
from functools import cache, reduce
from typing import Any

import numpy as np

from fairopt.errors import InputError, nearest
from fairopt.inputs.cells import FLOAT_DIGITS, fold
from fairopt.inputs.dates import as_date, day_of, whole_years
from fairopt.inputs.syntax import column_in, parse
from fairopt.inputs.table import Table
from fairopt.inputs.where import OneOf
from fairopt.maths.numbers import Floats, Numbers

DIGITS = 12


def rounded(values: Any, digits: int = DIGITS, size: Any = None) -> Floats:
    """To significant digits: its own, or those of another `size`."""
    size = abs(values if size is None else size)
    places = digits - 1 - np.floor(np.log10(np.clip(np.nan_to_num(size), 1e-290, 1e290)))
    up, down = 10 ** np.maximum(places, 0), 10 ** np.maximum(-places, 0)  # exact up to 1e22
    return np.rint(values * up / down) * down / up + 0.0


def _add(a: Any, b: Any) -> Floats:
    """Without the noise that cancellation lays bare, so that 0.1 + 0.2 − 0.3 is 0."""
    return rounded(a + b, 15, np.maximum(abs(a), abs(b)))


def _round(values: Any, places: Any = 0) -> Floats:
    """Halves go away from zero, as in a spreadsheet."""
    scale = 10.0 ** np.trunc(places)
    return np.sign(values) * np.floor(rounded(abs(values) * scale) + 0.5) / scale


def _choose(test: Any, yes: Any, no: Any) -> Floats:
    return np.where(np.isnan(test), np.nan, np.where(test != 0, yes, no))


OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: _add,
    ast.Sub: lambda a, b: _add(a, -b),
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: lambda a, b: np.floor(rounded(a / b)),
    ast.Mod: lambda a, b: _add(a, -b * np.floor(rounded(a / b))),
    ast.Pow: lambda a, b: np.where(np.isnan(a + b), np.nan, np.power(a, b)),
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: lambda a: _choose(a, 0, 1),
    ast.And: lambda a, b: _choose(a, _choose(b, 1, 0), 0),
    ast.Or: lambda a, b: _choose(a, 1, _choose(b, 1, 0)),
}
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "sqrt": lambda x: np.sqrt(x),
    "log": lambda x, base=np.e: np.log(x) / np.log(base),
    "exp": lambda x: np.exp(x),
    "abs": lambda x: abs(x),
    "min": lambda x, y, *more: reduce(np.minimum, [y, *more], x),
    "max": lambda x, y, *more: reduce(np.maximum, [y, *more], x),
    "round": _round,
    "floor": lambda x: np.floor(rounded(x)),
    "ceil": lambda x: np.ceil(rounded(x)),
    "where": _choose,
}
USAGE = {
    "points": 'points(column, {"a": 2, "b": 1}), with one default after it or none',
    "has": 'has(column, "an answer")',
    "years": 'years(a, b), where each is a column of dates or a date such as "2027-09-01"',
    "column": 'column("a header")',
    "IF": "where(test, value if so, value if not) for IF",
    "LOG": "log(x, 10) for LOG; log(x) is the natural logarithm",
}


class Formula:
    """`values` has a number a row, or NaN. `sources` says which rows of each column have one."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self._table = text, table
        self.sources: dict[Any, Any] = {}
        try:
            with np.errstate(all="ignore"):
                self._tree = parse(text)
                self._unrounded = self._value(self._tree) + np.zeros(len(table))
                self.values: Floats = rounded(self._unrounded)
        except SyntaxError as error:
            raise InputError(f"cannot read the formula {text!r:.200}: {error.msg}") from None
        except InputError as error:
            raise InputError(*(f"in {text!r:.200}: {fault}" for fault in error.faults)) from None
        except RecursionError, MemoryError, OverflowError, ValueError:
            raise InputError(f"cannot read the formula {text!r:.200}") from None

    def cells(self) -> Floats:
        """As a spreadsheet's cells would hold them. A number or a column keeps all its digits."""
        if isinstance(self._tree, ast.Constant) or column_in(self._tree) is not None:
            return self._unrounded
        with np.errstate(all="ignore"):
            return rounded(self._unrounded, FLOAT_DIGITS)

    def _value(self, node: ast.expr) -> Any:
        """As in a spreadsheet, x / 0 is no number, so that no test or minimum can hide it."""
        values = self._evaluated(node)
        return np.where(np.isinf(values), np.nan, values)

    def _evaluated(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case _ if (column := column_in(node)) is not None:
                return self._numbers(column)
            case ast.BinOp(left, op, right) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self._value(left), self._value(right))
            case ast.UnaryOp(op, operand) if type(op) in OPERATORS:
                return OPERATORS[type(op)](self._value(operand))
            case ast.BoolOp(op, operands):
                return reduce(OPERATORS[type(op)], map(self._value, operands))
            case ast.IfExp(test, yes, no):
                return _choose(*map(self._value, (test, yes, no)))
            case ast.Compare(left, ops, others):
                value = cache(self._value)  # the middle of a < b < c serves twice
                steps = (self._compare(*step, value) for step in zip([left, *others], ops, others))
                return reduce(OPERATORS[ast.And], steps)
            case ast.Call(ast.Name("points"), [column_node, ast.Dict() as points, *rest], []) if (
                len(rest) < 2
            ):
                return self._points(column_node, points, *rest)
            case ast.Call(ast.Name("has"), [column_node, label], []):
                return self._is_among(column_node, [label], "has")
            case ast.Call(ast.Name("years"), [start, end], []):
                return whole_years(self._date(start), self._date(end))
            case ast.Call(ast.Name(name)) if name in USAGE:
                raise InputError(f"write {USAGE[name]}")
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, [self._value(argument) for argument in arguments])
            case ast.BinOp(op=ast.BitXor()):
                raise InputError("write ** for a power")
        raise InputError(f"{ast.unparse(node):.60} is not allowed in a formula")

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name not in FUNCTIONS:
            raise InputError(f"unknown function {name!r}{nearest(name, [*FUNCTIONS, *USAGE])}")
        try:
            return FUNCTIONS[name](*arguments)
        except TypeError:
            raise InputError(f"{name} cannot take {len(arguments)} values") from None

    def _numbers(self, column: Any) -> Floats:
        """A column of numbers, or of yes and no."""
        table = self._table
        values, usable = table.numbers(column, needed=False).values, table.has_number(column)
        if not usable.any():
            (table if table.before_format_3 else table.view()).labels(column, needed=False)
        values = np.where(usable, values, np.nan)
        if not usable.all() and not (usable & (values != 0) & (values != 1)).any():
            values = np.fmin(values, table.yes_or_no(column))
            if not table.before_format_3:  # so that a hash takes yes as it takes 1
                table.used[f"numbers {fold(column)}"] = Numbers(np.nan_to_num(values))
        self.sources[table.header(column)] = ~np.isnan(values)
        return values

    def _date(self, node: ast.expr) -> Any:
        if date := _date_in(node):
            return np.float64(day_of(date))
        if (column := column_in(node)) is None:
            raise InputError('expected a column of dates, or a date in quotes such as "2008-12-31"')
        days = self._table.dates(column, needed=not self._table.has_dates(column))
        self.sources[self._table.header(column)] = ~np.isnan(days)
        return days

    def _are_dates(self, *nodes: ast.expr) -> bool:
        """Whether either is text, or both are columns that hold dates and no numbers."""
        table, columns = self._table, list(map(column_in, nodes))
        return any(isinstance(_literal(node), str) for node in nodes) or all(
            column is not None and not table.has_number(column).any() and table.has_dates(column)
            for column in columns
        )

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr, value: Any) -> Any:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple | ast.Set):
            return abs(self._is_among(left, right.elts) - isinstance(op, ast.NotIn))
        for column, label in ((left, right), (right, left)):
            if isinstance(op, ast.Eq | ast.NotEq) and isinstance(_literal(label), str):
                return abs(self._is_among(column, [label]) - isinstance(op, ast.NotEq))
        if type(op) not in COMPARISONS:
            raise InputError("compare with <, <=, ==, !=, >=, >, or with in and a list")
        a, b = map(
            rounded, map(self._date if self._are_dates(left, right) else value, (left, right))
        )
        return np.where(np.isnan(a) | np.isnan(b), np.nan, COMPARISONS[type(op)](a, b))

    def _is_among(self, column_node: ast.expr, label_nodes: list[Any], how: str = "is") -> Floats:
        """A blank gives no number, but it has no answer: nobody ticked a box."""
        if (column := column_in(column_node)) is None or None in map(_literal, label_nodes):
            raise InputError('compare a column with labels in quotes, as in area == "rural"')
        found = OneOf(tuple(map(_literal, label_nodes)), how).holds(self._table, column)
        if how == "has":
            return 1.0 * found
        labels = self._table.view().labels(column, needed=False)
        filled = self.sources[self._table.header(column)] = ~labels.blank[labels.codes]
        return np.where(filled, found, np.nan)

    def _points(self, column: ast.expr, points: ast.Dict, default: ast.expr | None = None) -> Any:
        """The default also serves for blanks."""
        values = np.nan if default is None else self._value(default)
        given: Any = False
        for label, value in zip(points.keys, points.values):
            if (given & (rows := self._is_among(column, [label]) == 1)).any():
                raise InputError(f"the label {_literal(label)!r} has its points twice")
            values, given = np.where(rows, self._value(value), values), given | rows
        return values


def _literal(node: ast.expr | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else None


def _date_in(node: ast.expr) -> datetime.date | None:
    try:
        return as_date(_literal(node))
    except ValueError as error:
        raise InputError(str(error)) from None
