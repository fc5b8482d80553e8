"""Sentences and tables on a terminal. Users' text is never read as markup."""

from collections.abc import Iterable

from pandas.api.types import is_numeric_dtype
from rich import box
from rich.console import Console, Group
from rich.table import Table
from rich.text import Text

from fairopt.summary import Part, Titled, visible


def show(parts: Iterable[Part]) -> None:
    """Print them all at once, so that an error on the way leaves nothing half printed."""
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    parts = list(parts)
    texts: list[Text | Table] = []
    for before, part in zip([None, *parts], parts):
        if before and Titled in (type(before), type(part)):
            texts.append(Text())
        if isinstance(part, str):
            texts.append(Text(visible(part)))
        else:
            texts += [Text(part.heading(), "bold"), _table(part)]
    with console.capture() as capture:  # rich itself would exit with 1 on a closed pipe
        console.print(Group(*texts))
    print(capture.get(), end="")


def _table(titled: Titled) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    text, frame = titled.text(), titled.frame
    numeric = [False] * (text.shape[1] - frame.shape[1]) + list(map(is_numeric_dtype, frame.dtypes))
    for header, right in zip(text.columns, numeric):
        table.add_column(Text(header), justify="right" if right else "left", overflow="fold")
    for row in text.itertuples(index=False):
        table.add_row(*map(Text, row))
    return table
