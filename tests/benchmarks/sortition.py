"""`sortition.py POOL SEATS SEED` prints the seconds and lowest chance of sortition-algorithms."""

import json
import sys
import time

from make_panel import panel
from sortition_algorithms.committee_generation import find_distribution_maximin
from sortition_algorithms.features import read_in_features
from sortition_algorithms.people import People

frame, keys = panel(*map(int, sys.argv[1:]))
quotas = [
    {"feature": rule["per"], "value": label, "min": str(least), "max": str(rule["max"][label])}
    for rule in keys["constraints"]
    for label, least in rule["min"].items()
]
features = read_in_features(["feature", "value", "min", "max"], quotas)[0]
people = People([])
for number, row in enumerate(frame.to_dict("records")):
    people.add(row["id"], row, features, number)
start = time.perf_counter()
panels, weights, *_ = find_distribution_maximin(features, people, keys["select"], [])
lowest = min(sum(w for members, w in zip(panels, weights) if i in members) for i in frame.id)
print(json.dumps([time.perf_counter() - start, lowest]))
