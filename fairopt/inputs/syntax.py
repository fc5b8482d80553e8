"""The text of a formula as a tree, without the habits that Python would read another way."""

import ast
import re
from itertools import pairwise

from fairopt.errors import InputError

LONGEST = 2_000
STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
NUMBER = r"(?<![\w.])(?:\d[\d_]*\.?\d*|\.\d+)"
NO_OPERAND = r"(?=\s*(?:[-+*/<>=!,:)\]}]|$|(?:if|else|and|or|in)\b))"
COMMAS = "write numbers without commas, and put a space after each comma between two values"
HABITS = {
    r"(?<![\w.])(?:\d{4}-\d\d?-\d\d?|\d\d?/\d\d?/\d{4}|\d{4}/\d\d/\d\d)(?![\w.])": (
        'write a date in quotes, as in "2008-12-31"'
    ),
    r"\d,0\d\d": COMMAS,
    r"\d% +[\w(]|\d%\(|%\s*\+|%\s*-\s|\S%\s*-|%\s*(?:[*/),]|$)": (
        "write a percentage as in 10% * x or x / 100, and a remainder as in x % 2"
    ),
}


def without_comments(text: str) -> str:
    """On one line. YAML may have folded several into one, and then a comment's end is unknown."""
    one_line = len(text.strip().splitlines()) == 1

    def kept(match: re.Match) -> str:
        if not match[0].startswith("#"):
            return match[0]
        more = r"[#+*/<>=(]| -|\b(and|or|if|else)\b" if one_line else "#"
        if re.search(more, match[0].lstrip("#")):
            raise InputError(
                "a comment runs to the end of the line, and this one may hide part of the formula; "
                "remove it, or keep the lines apart with | in YAML"
            )
        return ""

    lines = (re.sub(f"{STRING}|#.*", kept, line).strip() for line in text.splitlines())
    return " ".join(filter(None, lines))


def parse(text: str) -> ast.expr:
    if len(text) > LONGEST:
        raise InputError(f"a formula may have up to {LONGEST:,} characters")
    text = re.sub(
        rf"{STRING}|({NUMBER})\s*%{NO_OPERAND}",
        lambda match: f"{match[1]}e-2" if match[1] else match[0],
        without_comments(text),
    )
    bare = re.sub(STRING, '""', text)
    for pattern, advice in HABITS.items():
        if re.search(pattern, bare):
            raise InputError(advice)
    tree = ast.parse(text, mode="eval").body
    for node in ast.walk(tree):
        _check_commas(node, text.encode(), whole=node is tree and isinstance(node, ast.Tuple))
        _check_not(node, text.encode())
    return tree


def _check_commas(node: ast.AST, text: bytes, whole: bool) -> None:
    """Where any number of values may stand, 1,500 could be one or two."""
    match node:
        case ast.Call(ast.Name("min" | "max"), values) if len(values) > 2:
            thousands = True
        case ast.Call(ast.Name("log" | "round"), values):
            thousands = True
        case ast.List(values) | ast.Tuple(values) | ast.Set(values):
            thousands = False
        case _:
            return
    joints = [text[(a.end_col_offset or 1) - 1 : b.col_offset + 4] for a, b in pairwise(values)]
    tight = [joint for joint in joints if re.match(rb"\d,\d", joint)]
    spaced = whole or any(re.match(rb".[)\s]*,\s", joint, re.S) for joint in joints)
    if tight and (spaced or thousands and any(re.match(rb"\d,\d{3}(?!\d)", j) for j in tight)):
        raise InputError(COMMAS)


def _check_not(node: ast.AST, text: bytes) -> None:
    """A spreadsheet's not(x) ends at its bracket, and Python's goes on."""
    match node:
        case ast.UnaryOp(ast.Not(), operand) if text.startswith(b"not(", node.col_offset):
            if operand.col_offset == node.col_offset + len("not"):
                raise InputError("put brackets around not(x) to go on, as in (not(x)) * 5")


def column_in(node: ast.AST) -> str | None:
    """A name, or column("any header") for one that is no Python name."""
    match node:
        case ast.Name(name) | ast.Call(ast.Name("column"), [ast.Constant(str(name))], []):
            return name
    return None


def columns_in(text: str) -> list[str]:
    """The columns that a formula names; none if it cannot be read."""
    try:
        nodes = list(ast.walk(parse(text)))
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return []
    functions = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
    return [name for node in nodes if id(node) not in functions and (name := column_in(node))]
