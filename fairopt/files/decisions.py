"""The one record of a list or a draw, with the rounds before it. Old formats migrate here."""

import math
from typing import Any

from fairopt.errors import InputError
from fairopt.files.saved import Saved, read_json
from fairopt.files.saved_lottery import check_lottery
from fairopt.problem.record import FORMAT, OF_THE_PROBLEM, Record
from fairopt.problem.result import STATUSES

PINS = "include", "exclude"
BESIDE_THE_LOTTERY = "rounds", "overrides"
EVERY_RECORD: dict[str, Any] = {
    "settings": dict,
    "seed": int,
    "inputs_sha256": str,
    "versions": dict,
    "overrides": list | None,
}
DECIDED = {
    "status": str,
    "selected": list,
    "offers": dict | None,
    "requested_gap": int | float | None,
}
LAST = {"rounds": list, "applicants": list | None}
EARLIER = {"withdrawn": list, "joined": list | None, "moves": bool, "pins": dict | None}
OPTIONAL = "offers", "overrides", "applicants"
TEXTS = "selected", "withdrawn", "joined", "applicants", "overrides"


def read_record(source: Saved) -> Record:
    """A saved list or draw with the keys of today's format; or a lottery that is yet to be drawn.

    That one is a record with a `lottery`, as a draw has, and with nothing `selected`.
    """
    return as_record(*read_json(source))


def as_record(saved: Any, name: str) -> Record:
    if not isinstance(saved, dict) or not saved.keys() & {"format", "lottery"}:
        raise InputError(f"{name} is not a result from fairopt solve --json")
    if "lists" in saved:
        check_lottery(saved, name)
        saved = _checked(name, _around(saved), LAST)
    else:
        saved = _checked(name, _migrated(saved), LAST | DECIDED)
    rounds = enumerate(saved["rounds"], 1)
    return saved | {
        "rounds": [_checked(f"{name}, round {k},", r, DECIDED | EARLIER) for k, r in rounds]
    }


def read_decision(source: Saved) -> Record:
    """The record of a list or a draw."""
    if "selected" not in (record := read_record(source)):
        raise InputError(
            "the saved lottery has selected nobody yet; draw from it with fairopt lottery --keep "
            "FILE --draw SEED --json, and give that draw"
        )
    return record


def overrides_in(record: Record) -> dict[str, Any]:
    """The settings that it says it took from the command line. They hold in the next round too."""
    keys = record.get("overrides") or ()
    return {key: record["settings"][key] for key in ("alpha", "select") if key in keys}


def _around(lottery: dict[str, Any]) -> Record:
    own = {key: lottery[key] for key in (*OF_THE_PROBLEM, *BESIDE_THE_LOTTERY) if key in lottery}
    inner = {key: value for key, value in lottery.items() if key not in BESIDE_THE_LOTTERY}
    return {"rounds": []} | own | {"lottery": inner}


def _migrated(saved: dict[str, Any]) -> dict[str, Any]:
    if "format" not in saved and isinstance(saved["lottery"], dict):
        # A draw had no record but that of its lottery.
        return _around(saved["lottery"]) | {"requested_gap": None} | saved
    if saved.get("format") == 1 and isinstance(settings := saved.get("settings"), dict):
        # Its seed was 0 by default, and it recorded neither its gap nor earlier rounds.
        added = {"seed": settings.get("seed", 0), "requested_gap": 1e-6, "rounds": []}
        return saved | added
    if saved.get("format") == 2 and isinstance(rounds := saved.get("rounds"), list):
        # Nobody moved up, and neither late applicants nor an instance's own pins were recorded.
        then = {"moves": False, "joined": None, "pins": None}
        return saved | {"rounds": [r | then if isinstance(r, dict) else r for r in rounds]}
    return saved


def _checked(name: str, saved: Any, more: dict[str, Any]) -> Record:
    found = saved.get("format") if isinstance(saved, dict) else None
    if found not in range(1, FORMAT + 1):
        raise InputError(f"{name} has format {found!r:.20}; this fairopt reads 1 to {FORMAT}")
    kinds = EVERY_RECORD | more
    if missing := [key for key in kinds if key not in saved and key not in OPTIONAL]:
        raise InputError(f"{name} has no {', '.join(missing)}")
    if saved.get("requested_gap") == "inf":
        saved = saved | {"requested_gap": math.inf}
    if wrong := [key for key, kind in kinds.items() if not isinstance(saved.get(key), kind)]:
        raise InputError(f"{name} has no valid {', '.join(wrong)}")
    for key in kinds.keys() & TEXTS:
        if not all(isinstance(i, str) for i in saved.get(key) or ()):
            raise InputError(f"{name} must list {key} as strings")
    if missing := [key for key in ("select", "alpha") if key not in saved["settings"]]:
        raise InputError(f"{name} has no {', '.join(missing)} among its settings")
    if wrong := [k for k in PINS if not isinstance(saved["settings"].get(k, []), list | dict)]:
        raise InputError(f"{name} has no valid {', '.join(wrong)} among its settings")
    if "status" in kinds:
        _check_decision(name, saved)
    return saved


def _check_decision(name: str, saved: Record) -> None:
    if saved["status"] not in STATUSES:
        raise InputError(f"{name} has the status {saved['status']!r:.20}, which no result has")
    if not (saved["requested_gap"] or 0) >= 0:
        raise InputError(f"{name} has no valid requested_gap")
    if not all(
        isinstance(offer, str | int | float) for offer in (saved.get("offers") or {}).values()
    ):
        raise InputError(f"{name} has no valid offers")
    if saved["status"] == "drawn" or "lottery" in saved:
        check_lottery(saved.get("lottery"), name)
