"""An instance as an office would have it on disk, in each of the ways that it may be saved."""

import json

import numpy as np
import pandas as pd
import yaml

import fairopt

FILES = "csv", "semicolons", "xlsx", "parquet", "rows"
DATES = {
    "%Y-%m-%d": None,
    "%d %b %Y": None,
    "%B %d, %Y 12:00 AM": None,
    "%d/%m/%Y": "day-first",
    "%d.%m.%Y": "day-first",
    "%m/%d/%Y": "month-first",
}
TITLES = "", "", "Applications, année 2027\n\n", "Round 1\nExported on 04/01/2027\n"
SPELLINGS = np.array([["no", "N", "FALSE"], ["yes", "Y", "TRUE"]])


def loaded(case, instance, kind):
    """It is written, and read back."""
    keys, frame = instance.keywords, instance.frame
    if instance.seed % 3 == 0:  # a table that was typed by several hands
        typed = frame.filter(["applied", "held"]).items()
        frame = frame.assign(**{k: SPELLINGS[1 * v, frame.serial % 3] for k, v in typed})
    keys |= _saved(case, frame, kind)
    if "quotas" in keys and kind != "rows":
        quotas = pd.DataFrame(keys["quotas"]).sample(frac=1, random_state=case.random)
        if case.one_of(0, 1):
            quotas = quotas.rename(columns={"feature": "category", "value": "name"})
        keys["quotas"] = case.one_of("quotas.csv", "quotas.xlsx")
        save = quotas.to_csv if keys["quotas"] == "quotas.csv" else quotas.to_excel
        save(case.folder / keys["quotas"], index=False)
    in_python = {"constraints": keys.pop("constraints")} if has_python(instance) else {}
    (case.folder / "round.yaml").write_text(yaml.safe_dump(keys, sort_keys=False))
    note_keys(case, keys)
    return fairopt.load(case.folder / "round.yaml", **in_python)


def _saved(case, frame, kind):
    """The keys that the file needs."""
    if kind == "xlsx":
        options = {"sheet_name": "round", "startrow": case.one_of(0, 2)}
        frame.to_excel(case.folder / "table.xlsx", index=False, **options)
        return {"candidates": "table.xlsx", "sheet": "round"}
    if kind == "parquet":  # as pandas leaves whole numbers that once had a blank among them
        frame.astype({"region": float}).to_parquet(case.folder / "table.parquet", index=False)
        return {"candidates": "table.parquet"}
    spelling, order = case.one_of(*DATES.items())
    frame = frame.assign(born=[day.strftime(spelling) for day in frame.born])
    keys = {"dates": order} if order else {}
    if kind == "rows":
        rows = json.loads(frame.to_json(orient="records", double_precision=2))
        return keys | {"candidates": rows}
    frame = frame.assign(**frame.select_dtypes(bool).map(lambda value: str(value).upper()))
    frame["region"] = frame.region.map(case.one_of("{}", "{:03}").format)
    if kind == "semicolons":
        text, keys["decimal"] = frame.to_csv(index=False, sep=";", decimal=","), ","
    else:
        text = frame.to_csv(index=False, sep=case.one_of(",", ",", "\t", "|"))
    encoding = case.one_of("utf-8", "utf-8-sig", "utf-16", "cp1252")
    (case.folder / "table.csv").write_text(case.one_of(*TITLES) + text, encoding)
    return keys | {"candidates": "table.csv"}


def has_python(instance):
    return any(map(callable, instance.keys["constraints"]))


def note_keys(case, keys):
    case.seen |= {f"key {key}" for key in keys}
    for kind in ("parity", "constraints", "eligible"):
        rules = (rule for rule in keys.get(kind, ()) if isinstance(rule, dict))
        case.seen |= {f"key {kind}.{key}" for rule in rules for key in rule}
