"""Seeded synthetic programmes in which people rank sites or projects with limited seats."""

import numpy as np
import pandas as pd
from ordinary import applicants

SEATED = 0.7  # the seats, as a share of the people


def rankings(random, n, sites, choices):
    """A row for each person and choice, best first. Some sites are far more popular."""
    appeal = random.normal(0, 0.6, sites) + random.gumbel(size=(n, sites))
    ranked = np.argsort(-appeal, axis=1)[:, :choices]
    return pd.DataFrame(
        {
            "id": np.repeat(np.arange(n), choices),
            "site": ranked.ravel(),
            "points": np.tile(np.arange(choices, 0, -1), n),
        }
    )


def assignment(seed):
    """A DataFrame, and the keywords of Problem. A third have as many sites as people."""
    random = np.random.default_rng(seed)
    projects = random.random() < 1 / 3
    n = int(300 * (10 if projects else 33) ** random.random())
    sites = n if projects else round(np.sqrt(n))
    people = applicants(random, n)[["id", "base", "group", "qualified"]]
    frame = rankings(random, n, sites, choices=random.integers(4, 6)).merge(people)
    keys = {"offer": "site", "group": "group", "seed": 0, "select": {"min": 0, "max": n}}

    if random.random() < 0.5:
        frame["benefit"], keys["alpha"] = frame.points, 0
    else:
        worth = frame.base.median() / 20 * frame.points * random.lognormal(0, 0.3, len(frame))
        frame["benefit"], keys["alpha"] = worth.round(2), 1

    if projects:
        frame["supervisor"] = random.integers(n // 4, size=sites)[frame.site]
        frame["credits"] = random.integers(1, 4, size=sites)[frame.site]
        limits = [{"per": "site", "max": 1}, {"sum": "credits", "per": "supervisor", "max": 7}]
    else:
        seats = random.multinomial(int(SEATED * n), random.dirichlet([8] * sites))
        limits = [{"per": "site", "max": {s: int(seats[s]) for s in frame.site.unique().tolist()}}]
    parity = [{"metric": "demographic_parity", "tolerance": 0.05}] * (random.random() < 0.7)
    return frame, keys | {"constraints": limits, "parity": parity}
