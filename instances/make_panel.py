"""Write panel.csv and panel.yaml: a synthetic pool of volunteers for a citizens' panel.

Volunteers are not like the population, so the quotas give some of them far better chances.
"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
import yaml

# For each label: its share of the population, and of the volunteers.
ATTRIBUTES = {
    "sex": {"female": (0.51, 0.44), "male": (0.49, 0.56)},
    "age": {"18-29": (0.2, 0.1), "30-44": (0.25, 0.2), "45-64": (0.32, 0.4), "65+": (0.23, 0.3)},
    "education": {"basic": (0.3, 0.14), "secondary": (0.4, 0.34), "degree": (0.3, 0.52)},
    "region": {"north": (0.3, 0.25), "east": (0.2, 0.2), "south": (0.3, 0.4), "west": (0.2, 0.15)},
    "area": {"urban": (0.7, 0.8), "rural": (0.3, 0.2)},
    "disability": {"disabled": (0.2, 0.13), "not disabled": (0.8, 0.87)},
    "concern": {"low": (0.25, 0.1), "some": (0.4, 0.35), "high": (0.35, 0.55)},
}


def panel(pool: int, seats: int, seed: int = 0) -> tuple[pd.DataFrame, dict]:
    """The volunteers, and the keywords of Problem, with quotas near the population's shares."""
    random, frame = np.random.default_rng(seed), pd.DataFrame(index=pd.RangeIndex(pool))
    frame["id"], quotas = [f"V{row + 1:04}" for row in range(pool)], []
    for name, labels in ATTRIBUTES.items():
        frame[name] = random.choice(list(labels), pool, p=[share for _, share in labels.values()])
        least = {label: math.floor(0.95 * seats * share) for label, (share, _) in labels.items()}
        most = {label: math.ceil(1.05 * seats * share) for label, (share, _) in labels.items()}
        quotas.append({"per": name, "min": least, "max": most})
    keys = {"benefit": 1, "base": 0, "alpha": "inf", "group": "education", "select": seats}
    return frame, keys | {"constraints": quotas}


if __name__ == "__main__":
    frame, keys = panel(120, 20)
    frame.to_csv(Path(__file__).with_name("panel.csv"), index=False, lineterminator="\n")
    text = yaml.safe_dump(
        {"candidates": "panel.csv"} | keys, sort_keys=False, default_flow_style=None
    )
    comment = "# A synthetic citizens' panel, made by make_panel.py.\n"
    Path(__file__).with_name("panel.yaml").write_text(comment + text)
