"""An urn as JSON: by id in the saved lottery, which is private, and by code in the public file."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.lotteries.roll import Roll
from fairopt.analyses.lotteries.urn import Urn, row
from fairopt.errors import InputError
from fairopt.files.disk import check_output, replacing
from fairopt.files.saved import saved_selection
from fairopt.maths.numbers import Ints
from fairopt.problem.problem import Problem
from fairopt.solving.chances.mixture import matrix_of

URN = "on_every_list", "lists", "hats", "alike", "codes", "salt"


def private(urn: Urn) -> dict[str, Any]:
    roll = urn.roll
    return _named(urn, roll.ids) | {
        "codes": dict(zip(roll.ids, roll.code_names)),
        "salt": roll.salt,
    }


def public(urn: Urn, chances: dict[str, float]) -> bytes:
    """The `chances` are those that are saved, so that the bytes are the same on any machine."""
    roll = urn.roll
    if roll.codes is None:
        raise InputError("a lottery of format 2 has no codes, and so no public file")
    by_code = {code: float(chances[i]) for code, i in zip(roll.code_names, roll.ids)}
    whole = {"format": 3, "commitment": roll.commitment, "chances": by_code}
    return json.dumps(whole | _named(urn, roll.code_names)).encode() + b"\n"


def publish(urn: Urn, chances: dict[str, float], path: str | os.PathLike) -> str:
    check_output(Path(path), [".json"], urn.roll.problem.table.files)
    with replacing(Path(path)) as draft:
        draft.write_bytes(data := public(urn, chances))
    return hashlib.sha256(data).hexdigest()


def fingerprint(urn: Urn, saved: dict[str, Any]) -> str:
    """What to publish before the seed is known."""
    if urn.roll.codes is not None:
        return hashlib.sha256(public(urn, saved["chances"])).hexdigest()
    parts = [saved["on_every_list"], saved["lists"], saved["alike"]]
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()


def _named(urn: Urn, names: np.ndarray) -> dict[str, Any]:
    roll, offers = urn.roll, urn.roll.problem.roster.offers
    always = urn.lists.sum(axis=0) == len(urn.weights)

    def outcomes(entries: Ints) -> Any:
        people = names[roll.entries.person[entries]].tolist()
        return (
            dict(zip(people, (offers.text[o] for o in roll.offer[entries]))) if offers else people
        )

    lists = (row(urn.lists, number) for number in range(len(urn.weights)))
    weights = np.split(urn.hats.data.astype(np.int64), urn.hats.indptr[1:-1])
    return {
        "on_every_list": outcomes(np.flatnonzero(always)),
        "lists": [
            {"chance": weight, "others": outcomes(x[~always[x]]), "hats": row(urn.uses, k).tolist()}
            for k, (weight, x) in enumerate(zip(urn.weights.tolist(), lists))
        ],
        "hats": [
            {"places": places, "weights": dict(zip(names[row(urn.hats, k)], weights[k].tolist()))}
            for k, places in enumerate(urn.places.tolist())
        ],
        "alike": [names[places].tolist() for places in urn.sets],
    }


def read_urn(problem: Problem, saved: dict[str, Any]) -> Urn:
    """An `InputError` says what is unknown. No rule is checked."""
    roll = _read_roll(problem, saved)
    ids, size = pd.Index(roll.ids), len(roll.entries)
    hats = saved["hats"] if saved["format"] > 2 else []
    uses: list[list[int]] = [x["hats"] if saved["format"] > 2 else [] for x in saved["lists"]]
    if not {hat for used in uses for hat in used} <= set(range(len(hats))):
        raise InputError("one of its lists names a hat that it does not have")

    def places(names: Any) -> Ints:
        found = ids.get_indexer(names := list(names))
        if (found < 0).any():
            raise InputError(f"no candidate has the id {names[found.argmin()]!r}")
        return found

    def entries(outcomes: Any) -> Ints:
        offers = outcomes if isinstance(outcomes, dict) else {}
        return roll.entry[saved_selection(problem, {"selected": list(outcomes), "offers": offers})]

    always, alike = entries(saved["on_every_list"]), np.arange(len(roll))
    for members in map(places, saved["alike"]):
        alike[members] = members.min()
    return Urn(
        roll,
        lists=matrix_of([np.append(always, entries(x["others"])) for x in saved["lists"]], size),
        weights=np.array([x["chance"] for x in saved["lists"]], float),
        hats=matrix_of(
            [places(h["weights"]) for h in hats], size, [list(h["weights"].values()) for h in hats]
        ),
        places=np.array([hat["places"] for hat in hats], int),
        uses=matrix_of(uses, len(hats)),
        alike=pd.factorize(alike)[0],
    )


def _read_roll(problem: Problem, saved: dict[str, Any]) -> Roll:
    ids = problem.ids.astype(str)
    if saved["format"] == 2:
        return Roll(problem, ids.argsort())
    if set(ids) != saved["codes"].keys() or len(set(saved["codes"].values())) < len(ids):
        raise InputError("its codes are not one for each eligible candidate")
    codes = np.array([int(saved["codes"][i][1:], 16) for i in ids], np.uint64)
    return Roll(problem, codes.argsort(), np.sort(codes), saved["salt"])
