"""A file that names the selected."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.errors import InputError
from fairopt.files.decisions import read_decision
from fairopt.files.disk import read_text
from fairopt.files.grid import MOST_BYTES
from fairopt.files.tables import read_file
from fairopt.inputs.cells import fold
from fairopt.inputs.ids import ids_of


def read_ids(source: os.PathLike, header: Any, offer: Any = None) -> list[str] | pd.Series:
    """The ids in a saved result, in a table such as `--out` writes, or one on each line.

    Where the file has the column `offer` too, a Series from each id to its offer.
    """
    path = Path(source)
    if path.suffix.lower() == ".json":
        saved = read_decision(path)
        return pd.Series(saved["offers"]) if offer and saved.get("offers") else saved["selected"]
    if path.suffix.lower() in ("", ".txt"):
        ids = [line.strip() for line in read_text(path, MOST_BYTES).splitlines() if line.strip()]
        return ids[ids[:1] == [str(header)] :]
    try:
        table = read_file(path, None, {fold(header), "selected"})
    except InputError:
        table = read_file(path, None, None)  # a bare list of ids needs no header
        if table.frame.shape[1] > 1 or table.notes:
            raise
    if not table.has(header) and table.frame.shape[1] == 1:  # the first id was read as a header
        return [table.frame.columns[0], *ids_of(table, table.frame.columns[0]).astype(str)]
    offers = offer is not None and table.has(offer)
    ids = ids_of(table, header).astype(str)
    marks = [name for name in ("fairopt_selected", "selected") if table.has(name)]
    chosen = table.chances(marks[0]).values == 1 if marks else np.ones(len(ids), bool)
    if offers:
        return table.frame[table.header(offer)].set_axis(ids)[chosen]
    return list(ids[chosen])
