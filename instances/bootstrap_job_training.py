"""Write bootstrap samples of the job-training benefits, for `fairopt stability --samples`.

    pip install --no-deps causaldata && python instances/bootstrap_job_training.py samples.csv

Each sample fits both regressions of make_job_training.py again, on men drawn with replacement from
each arm of the experiment (LaLonde 1986; Dehejia and Wahba 1999).
"""

import sys

import numpy as np
import pandas as pd
from make_job_training import expected_earnings, experiment, ids

SAMPLES = 200


def main(path: str) -> None:
    people, random, samples = experiment(), np.random.default_rng(0), {}
    arms = [np.flatnonzero(people.treat == arm) for arm in (0, 1)]
    for number in range(1, SAMPLES + 1):
        without, trained = (expected_earnings(people, random.choice(arm, len(arm))) for arm in arms)
        samples[f"sample {number}"] = (trained - without).round()
    pd.DataFrame(samples, ids(people)).to_csv(path, index_label="id", lineterminator="\n")


if __name__ == "__main__":
    main(sys.argv[1])
