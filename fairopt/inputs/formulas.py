"""Columns computed from formulas. Python's own parser reads them, and nothing is ever run.

General evaluators work on one value at a time or let a blank pass as false, so the few kinds of
node that a formula may have are evaluated here, on whole columns. NaN stands for "no number", and
it spreads through comparisons too.
"""

import ast
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from fairopt.errors import InputError, nearest
from fairopt.inputs.table import YES_NO, Table
from fairopt.inputs.where import named
from fairopt.maths.numbers import Floats

DIGITS = 12
LONGEST = 2_000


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
    scale = 10.0**places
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
    ast.And: lambda a, b: _choose(a, b, a),
    ast.Or: lambda a, b: _choose(a, a, b),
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


class Formula:
    """`values` has a number a row, or NaN. `sources` says which rows of each column have one."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self._table = text, table
        self.sources: dict[Any, Any] = {}
        try:
            if len(text) > LONGEST:
                raise InputError(f"a formula may have up to {LONGEST:,} characters")
            with np.errstate(all="ignore"):
                values = self._value(
                    ast.parse(" ".join(text.splitlines()).strip(), mode="eval").body
                )
                self.values: Floats = rounded(values + np.zeros(len(table)))
        except SyntaxError as error:
            raise InputError(f"cannot read the formula {text!r:.200}: {error.msg}") from None
        except InputError as error:
            raise InputError(*(f"in {text!r:.200}: {fault}" for fault in error.faults)) from None
        except (RecursionError, MemoryError, OverflowError, ValueError):
            raise InputError(f"cannot read the formula {text!r:.200}") from None

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return np.float64(number)
            case _ if (column := _column(node)) is not None:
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
                steps = map(self._compare, [left, *others], ops, others)
                return reduce(OPERATORS[ast.And], steps)
            case ast.Call(ast.Name("points"), [column_node, ast.Dict() as points, *rest], []):
                return self._points(column_node, points, *rest[:1])
            case ast.Call(ast.Name(name), arguments, []):
                return self._call(name, [self._value(argument) for argument in arguments])
            case ast.BinOp(op=ast.BitXor()):
                raise InputError("write ** for a power")
        raise InputError(f"{ast.unparse(node):.60} is not allowed in a formula")

    def _call(self, name: str, arguments: list[Any]) -> Any:
        if name == "points":
            raise InputError(
                'write points(column, {"a": 2, "b": 1}), with a default after it or not'
            )
        if name == "IF":
            raise InputError("write where(test, value if so, value if not) for IF")
        if name not in FUNCTIONS:
            raise InputError(f"unknown function {name!r}{nearest(name, [*FUNCTIONS, 'points'])}")
        try:
            return FUNCTIONS[name](*arguments)
        except TypeError:
            raise InputError(f"{name} cannot take {len(arguments)} values") from None

    def _numbers(self, column: Any) -> Floats:
        """A column of numbers, or of yes and no."""
        table = self._table
        values, usable = table.numbers(column, needed=False).values, table.has_number(column)
        if not usable.any():
            labels = table.labels(column, needed=False)
            values = np.array([YES_NO.get(text.lower(), np.nan) for text in labels.text])[
                labels.codes
            ]
            usable = ~np.isnan(values)
        self.sources[table.header(column)] = usable
        return np.where(usable, values, np.nan)

    def _compare(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Any:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple | ast.Set):
            return abs(self._is_among(left, right.elts) - isinstance(op, ast.NotIn))
        for column, label in ((left, right), (right, left)):
            if isinstance(op, ast.Eq | ast.NotEq) and isinstance(_literal(label), str):
                return abs(self._is_among(column, [label]) - isinstance(op, ast.NotEq))
        if type(op) not in COMPARISONS:
            raise InputError("compare with <, <=, ==, !=, >=, >, or with in and a list")
        a, b = rounded(self._value(left)), rounded(self._value(right))
        return np.where(np.isnan(a) | np.isnan(b), np.nan, COMPARISONS[type(op)](a, b))

    def _is_among(self, column_node: ast.expr, label_nodes: list[Any]) -> Floats:
        if (column := _column(column_node)) is None or None in map(_literal, label_nodes):
            raise InputError('compare a column with labels in quotes, as in area == "rural"')
        labels = self._table.labels(column, needed=False)
        self.sources[self._table.header(column)] = ~labels.blank[labels.codes]
        return np.where(labels.blank, np.nan, named(labels, map(_literal, label_nodes)))[
            labels.codes
        ]

    def _points(self, column: ast.expr, points: ast.Dict, default: ast.expr | None = None) -> Any:
        """The default also serves for blanks."""
        values = np.nan if default is None else self._value(default)
        for label, value in zip(points.keys, points.values):
            values = np.where(self._is_among(column, [label]) == 1, self._value(value), values)
        return values


def _literal(node: ast.expr | None) -> Any:
    return node.value if isinstance(node, ast.Constant) else None


def _column(node: ast.expr) -> str | None:
    """A name, or column("any header") for one that is no Python name."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("column"), [ast.Constant(str(name))], []):
            return name
    return None
