"""The long run of the generated tests: python tests/generated/run.py [FIRST_SEED] [INSTANCES]"""

import os
import sys
from collections import Counter
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[1])
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from generated.examine import examine_all, never_reached  # noqa: E402

ENOUGH_TO_REACH_ALL = 1000


def main(first=0, instances=20_000):
    seen, failures = Counter(), 0
    for done, outcome in enumerate(examine_all(range(first, first + instances), os.cpu_count()), 1):
        seen, failures = seen + outcome.seen, failures + len(outcome.failures)
        print(*outcome.failures, sep="\n", end="", flush=True)
        if done % 500 == 0:
            print(f"{done:,} instances, {failures} failures", flush=True)
    for name, times in sorted(seen.items()):
        print(f"{times:8,}  {name}")
    missed = never_reached(seen) if instances >= ENOUGH_TO_REACH_ALL else []
    print(f"{instances:,} instances, {failures} failures; never reached: {missed or 'nothing'}")
    return bool(failures or missed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
