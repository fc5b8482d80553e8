"""Write scholarships.csv: 400 synthetic applicants. No row describes a real person."""

from pathlib import Path

import numpy as np
import pandas as pd


def main(n: int = 400) -> None:
    random = np.random.default_rng(2027)
    first = random.random(n) < 0.35
    area = random.choice(["urban", "rural", "remote"], n, p=[0.75, 0.18, 0.07])
    grade = random.normal(3.1 - 0.2 * first, 0.4).clip(2, 4).round(1)
    cost = random.choice([2000, 3500, 5000, 8000], n) + 1000 * (area != "urban")
    table = pd.DataFrame(
        {
            "applicant": [f"A{row:03}" for row in range(1, n + 1)],
            "sex": random.choice(["female", "male"], n),
            "first_generation": np.where(first, "yes", "no"),
            "area": area,
            "household": [f"H{h:03}" for h in random.integers(1, 900, n)],
            "grade": grade,
            "will_graduate": (0.25 * grade - 0.05).round(2),
            "income": random.lognormal(10.4 - 0.5 * first, 0.5).round(-2).astype(int),
            "gain": (cost**0.5 * grade * random.uniform(10, 40, n)).round(-1).astype(int),
            "cost": cost,
        }
    )
    table.to_csv(Path(__file__).with_name("scholarships.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
