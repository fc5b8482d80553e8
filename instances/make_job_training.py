"""Write job_training.csv from the National Supported Work experiment (445 men).

    pip install --no-deps causaldata && python instances/make_job_training.py

The data is LaLonde's (1986), in the sample of Dehejia and Wahba (1999). The benefits and bases
are ROUGH ESTIMATES: two small regressions on a noisy outcome, fit for an example and no more.
"""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import pandas as pd

PREDICTORS = ["age", "educ", "black", "hisp", "marr", "nodegree", "re74", "re75"]
SHRINKAGE = 50  # as if this many more people showed no effect of any predictor


def expected_earnings(people: pd.DataFrame, arm: np.ndarray) -> np.ndarray:
    """Everyone's 1978 earnings, predicted by a ridge regression on the rows of one arm."""
    x = people[PREDICTORS].astype(float)
    x = ((x - x.iloc[arm].mean()) / x.std()).to_numpy()
    earnings = people.re78.iloc[arm].to_numpy(float)
    normal = x[arm].T @ x[arm] + SHRINKAGE * np.eye(len(PREDICTORS))
    return earnings.mean() + x @ np.linalg.solve(normal, x[arm].T @ earnings)


def experiment() -> pd.DataFrame:
    source = distribution("causaldata").locate_file("causaldata/nsw_mixtape/nsw_mixtape.dta")
    return pd.read_stata(str(source))


def ids(people: pd.DataFrame) -> list[str]:
    return [f"N{row:03}" for row in range(1, len(people) + 1)]


def main() -> None:
    people = experiment()
    arms = (np.flatnonzero(people.treat == arm) for arm in (0, 1))
    without, trained = (expected_earnings(people, arm).round() for arm in arms)
    table = pd.DataFrame(
        {
            "id": ids(people),
            "ethnicity": np.select(
                [people.black == 1, people.hisp == 1], ["Black", "Hispanic"], "Other"
            ),
            "age": people.age,
            "school_years": people.educ,
            "diploma": np.where(people.nodegree == 1, "no", "yes"),
            "benefit": (trained - without).astype(int),
            "base": without.astype(int),
        }
    )
    table.to_csv(Path(__file__).with_name("job_training.csv"), index=False, lineterminator="\n")


if __name__ == "__main__":
    main()
