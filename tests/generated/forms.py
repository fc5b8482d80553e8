"""What an application form adds to a drawn instance: dates, ticked boxes, offers and quotas."""

import datetime

import numpy as np
import pandas as pd

NEEDS = "Carer", "Disabled; Carer", "Young Carer", "Disabled", "Refugee|Carer, Disabled", "Refugee"
LAST_BIRTH = datetime.date(2008, 2, 29)
NOBODY = 99  # a region


class Form:
    """It changes the `frame` and the `keys` of a draw, whose random list is `sample`."""

    def __init__(self, draw):
        self.draw, self.keys, self.sample = draw, draw.keys, draw.sample
        self.random, self.one_of, self.chance = draw.random, draw.one_of, draw.chance

    def fill(self):
        draw, keys = self.draw, self.keys
        self.add_answers()
        if "eligible" in keys and self.chance(0.7):
            keys["eligible"] = self.requirements()
        if draw.family != "knapsack":
            kinds = [self.ticks, self.ages, self.renewals]
            keys["constraints"] += [kind() for kind in kinds if self.chance(0.06)]
            if self.chance(0.12):
                keys["quotas"] = [self.quota(feature) for feature in ("group", "region")]
        if "offer" in keys and self.chance(0.6):
            self.state_the_offers()
        if "eligible" in keys and "offer" not in keys and self.chance(0.3):
            self.repeat_ids()
        if self.chance(0.15):
            keys["words"] = {"cost": "price in €", "f": "<women>", "full": "a full award"}

    def add_answers(self):
        """Someone is born on the last day that is eligible, and the ineligible a day later."""
        frame = self.draw.frame
        person = pd.factorize(frame.id)[0]
        days = np.append(0, self.random.integers(0, 900, person.max()))[person]
        days = np.where(frame.get("applied", True), days, -1)
        frame["born"] = [LAST_BIRTH - datetime.timedelta(int(n)) for n in days]
        frame["needs"] = self.random.permutation(np.resize(NEEDS, person.max() + 1))[person]
        frame.loc[person == 0, "needs"] = "Carer"

    def requirements(self):
        entries = [
            {"name": "a grade of 1 or more", "test": "grade >= 1"},
            {"test": "years(born, '2027-02-28') >= 18 and not born > '2008-02-29'"},
            {"name": "age", "where": {"born": {"max": LAST_BIRTH}}},
            {"where": {"applied": True, "hours": {"min": 1}}},
            {"test": "has(needs, 'Carer') + grade > 1.6 or applied"},
        ]
        return [entries[i] for i in self.random.permutation(len(entries))[: self.one_of(1, 2)]]

    def bound(self):
        return self.one_of({"min": 1}, {"max": 1}, {"max": "40%"})

    def ticks(self):
        return {"where": {"needs": {self.one_of("has", "has", "is"): "Carer"}}, **self.bound()}

    def ages(self):
        since = LAST_BIRTH - datetime.timedelta(self.draw.between(200, 500))
        return {"where": {"born": {self.one_of("min", "max"): since}}, **self.bound()}

    def renewals(self):
        frame, ids = self.draw.frame, self.sample.id
        holders = ids[~ids.isin(self.keys.get("exclude", []))].head(self.one_of(1, 2))
        frame["held"] = frame.id.isin(holders) | (frame.grade < 1)
        return {"name": "renewals", "where": {"held": True}, "min": "all"}

    def quota(self, feature):
        """It names every label, and at times a region that nobody has."""
        places = self.sample[feature].value_counts()
        places = places.reindex(self.draw.eligible[feature].unique(), fill_value=0).to_dict()
        if feature == "region" and self.chance(0.4):
            places[NOBODY] = self.one_of(0, 0, 1)
        least = {label: max(n - self.one_of(0, 1), 0) for label, n in places.items()}
        most = {label: n + self.one_of(0, 1, 2) for label, n in places.items()}
        return {"per": feature, **self.one_of({"min": least}, {"min": least, "max": most})}

    def state_the_offers(self):
        """A row a person, in which the ineligible have blanks for one offer."""
        frame, keys = self.draw.frame, self.keys
        people = frame.drop_duplicates("id").drop(columns=["award", "cost", "benefit"])
        keys["offers"] = {}
        for size, (name, rows) in enumerate(frame.groupby("award", sort=False), 1):
            own = {column: f"{column}_{size}" for column in ("cost", "benefit")}
            people = people.merge(rows[["id", *own]].rename(columns=own), how="left")
            keys["offers"][name] = {"size": size, **own}
        if self.draw.family != "knapsack" and self.chance(0.5):
            limits = {"per": "offer", "max": {name: 2}}, {"mean": "size", "max": 1.5}
            keys["constraints"].append(self.one_of(*limits))
        self.draw.frame = people
        del keys["offer"]

    def repeat_ids(self):
        frame = self.draw.frame
        frame.loc[frame.index[-2:], "id"] = self.sample.id.iloc[0]
