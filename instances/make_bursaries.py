"""Write bursaries.csv: 300 synthetic students with three offers each. None is a real person."""

from pathlib import Path

import numpy as np
import pandas as pd

AWARDS = {"small": 1500, "medium": 3000, "large": 6000}


def main(n: int = 300) -> None:
    random = np.random.default_rng(2027)
    sex = random.choice(["female", "male", "Prefer not to say", ""], n, p=[0.42, 0.52, 0.04, 0.02])
    campus = random.choice(["north", "south"], n, p=[0.6, 0.4])
    gpa = random.normal(3.1, 0.45, n).clip(1.5, 4).round(2)
    resident = random.random(n) < 0.93
    income = random.lognormal(10.4 + 0.3 * (sex == "female") - 0.3 * (campus == "south"), 0.5)
    students = pd.DataFrame(
        {
            "student": [f"S{row:03}" for row in range(1, n + 1)],
            "sex": sex,
            "faculty": random.choice(["arts", "science"], n),
            "campus": campus,
            "resident": np.where(resident, "yes", "no"),
            "gpa": gpa,
            "exam": (12 * gpa + random.normal(-4, 5, n)).clip(0, 48).round().astype(int),
            "income": pd.Series(income.round(-2), dtype="Int64").where(resident),
            "household_size": random.integers(1, 7, n),
        }
    )
    awards = pd.DataFrame(AWARDS.items(), columns=["award", "amount"])
    table = students.merge(awards, how="cross")
    table.to_csv(Path(__file__).with_name("bursaries.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
