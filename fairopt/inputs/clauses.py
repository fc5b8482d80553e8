"""A yes/no formula as the conditions that must all hold, in words that an applicant can read."""

import ast
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from fairopt.inputs.cells import fold
from fairopt.inputs.syntax import column_in, parse
from fairopt.inputs.table import Table
from fairopt.inputs.words import Words
from fairopt.summary import as_typed


class Relation(NamedTuple):
    on_numbers: str
    on_dates: str
    negated: type[ast.cmpop]
    mirrored: type[ast.cmpop]


RELATIONS: dict[type, Relation] = {
    ast.Lt: Relation("is below", "is before", ast.GtE, ast.Gt),
    ast.LtE: Relation("is at most", "is on or before", ast.Gt, ast.GtE),
    ast.Gt: Relation("is above", "is after", ast.LtE, ast.Lt),
    ast.GtE: Relation("is at least", "is on or after", ast.Lt, ast.LtE),
    ast.Eq: Relation("is", "is", ast.NotEq, ast.Eq),
    ast.NotEq: Relation("is not", "is not", ast.Eq, ast.NotEq),
    ast.In: Relation("is", "is", ast.NotIn, ast.In),
    ast.NotIn: Relation("is not", "is not", ast.In, ast.NotIn),
}


class Clauses:
    """`formulas` are the instance's `columns`. One that gives yes or no stands for its formula."""

    def __init__(self, formulas: Mapping[str, str], table: Table) -> None:
        self._formulas, self._table = {fold(name): text for name, text in formulas.items()}, table

    def of(self, node: ast.expr) -> Iterator[ast.expr]:
        match node := self._normal(node):
            case ast.BoolOp(ast.And(), operands):
                for operand in operands:
                    yield from self.of(operand)
            case _:
                yield node

    def _normal(self, node: ast.expr, holds: bool = True) -> ast.expr:
        """That it `holds` or not: by `and` and `or` over single tests, with columns on the left."""
        match node := self._spelled_out(node):
            case ast.UnaryOp(ast.Not(), operand):
                return self._normal(operand, not holds)
            case ast.BoolOp(joint, operands):
                joint = ast.And() if isinstance(joint, ast.And) == holds else ast.Or()
                return ast.BoolOp(joint, [self._normal(operand, holds) for operand in operands])
            case ast.Compare(left, [ast.Eq()], [ast.Constant(0 | 1 as wanted)]) if (
                self._spelled_out(left) is not left and not column_in(self._spelled_out(left))
            ):
                return self._normal(left, holds == wanted)
            case ast.Compare(left, [op], [right]):
                kind = type(op) if holds else RELATIONS[type(op)].negated
                if isinstance(left, ast.Constant):
                    left, kind, right = right, RELATIONS[kind].mirrored, left
                return ast.Compare(left, [kind()], [right])
            case ast.Compare(left, ops, others):
                steps = zip([left, *others], ops, others)
                each: list[ast.expr] = [ast.Compare(a, [op], [b]) for a, op, b in steps]
                return self._normal(ast.BoolOp(ast.And(), each), holds)
        return node if holds else ast.UnaryOp(ast.Not(), node)

    def _spelled_out(self, node: ast.expr) -> ast.expr:
        column = column_in(node)
        if column is None or fold(column) not in self._formulas:
            return node
        match formula := self._spelled_out(parse(self._formulas[fold(column)])):
            case ast.BoolOp() | ast.Compare() | ast.UnaryOp(ast.Not()) | ast.Call(ast.Name("has")):
                return formula
            case ast.IfExp(test, ast.Constant(1), ast.Constant(0)) | ast.Call(
                ast.Name("where"), [test, ast.Constant(1), ast.Constant(0)]
            ):
                return self._spelled_out(test)
        return node if column_in(formula) is None else formula

    def stated(self, clause: ast.expr, words: Words) -> str:
        """Alternatives are in brackets, so that no other clause can be read as one of them."""
        match clause:
            case ast.BoolOp(joint, operands):
                parts = [self.stated(operand, words) for operand in operands]
                return f"({(' and ' if isinstance(joint, ast.And) else ' or ').join(parts)})"
            case ast.Compare(left, [op], [right]):
                relation, dates = RELATIONS[type(op)], self._is_date(left)
                verb = relation.on_dates if dates else relation.on_numbers
                return f"{_term(left, words)} {verb} {_term(right, words)}"
            case ast.UnaryOp(ast.Not(), ast.Call(ast.Name("has"), [column, label])):
                return f"{_term(column, words)} does not include {_term(label, words)}"
            case ast.Call(ast.Name("has"), [column, label]):
                return f"{_term(column, words)} includes {_term(label, words)}"
            case ast.UnaryOp(ast.Not(), operand):
                return f"{_term(operand, words)} is no"
        return f"{_term(clause, words)} is yes"

    def _is_date(self, node: ast.expr) -> bool:
        table, column = self._table.view(), column_in(node)
        return bool(column and not table.has_number(column).any() and table.has_dates(column))


def _term(node: ast.expr, words: Words) -> str:
    match node:
        case ast.Constant(str(label)):
            return words.label(label)
        case ast.Constant(number):
            return as_typed(number)
        case ast.List(items) | ast.Tuple(items) | ast.Set(items):
            return " or ".join(_term(item, words) for item in items)
        case ast.Call(ast.Name("years"), [start, end]):
            return f"the number of years from {_term(start, words)} to {_term(end, words)}"
    column = column_in(node)
    return words.formula(ast.unparse(node)) if column is None else words.column(column)
