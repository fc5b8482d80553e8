"""Two-group models side by side, at several selected shares, as in the talk's charts."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fairopt.analyses.theory.two_groups import TwoGroups
from fairopt.errors import InputError
from fairopt.files.document import Document
from fairopt.summary import Part, Summary, Titled, cell

# The talk's three parities, with its own word for each rate.
PARITIES = {
    "selection_rate": "Selection rate",
    "true_positive_rate": "Odds ratio, TP/(TP+FN)",
    "positive_predictive_value": "Predictive rate, TP/(TP+FP)",
}


@dataclass(frozen=True, eq=False, repr=False)
class Scenarios(Summary):
    """Models by (name, selected share)."""

    models: dict[tuple[str, float], TwoGroups]
    max_alpha: float = 3

    @classmethod
    def load(cls, paths: Sequence[Path], shares: Sequence[Any], max_alpha: float) -> Scenarios:
        if not 0 < max_alpha <= 1e6:
            raise InputError(f"max_alpha: expected a number above 0 and up to 1e6, not {max_alpha}")
        models = {}
        for path in paths:
            document = Document(path)
            with document.faults.at():
                model = TwoGroups(**document.data)
            if document.faults:
                raise InputError(*map(document.placed, document.faults))
            name = path.stem if [p.stem for p in paths].count(path.stem) == 1 else str(path)
            for variant in [model.replace(selected_share=share) for share in shares] or [model]:
                models[name, float(variant.selected_share)] = variant
        return cls(models, max_alpha)

    @staticmethod
    def metrics(model: TwoGroups) -> list[str]:
        return list(PARITIES)[: 1 if model.majority_qualified is None else None]

    def _curves(self, model: TwoGroups, points: int) -> pd.DataFrame:
        alphas = np.linspace(0, self.max_alpha, points).round(9).tolist()
        curves = model.curves(alphas, self.metrics(model))
        curves.columns = [f"{rate}_{group}" for rate, group in curves.columns]
        return curves.assign(case=list(map(model.case, alphas)))

    def parts(self) -> Iterator[Part]:
        def words(spans: list[tuple[float, float]]) -> str:
            ends = [
                (cell(round(low, 4)), cell(round(high, 4)), math.isinf(high)) for low, high in spans
            ]
            texts = [
                a if a == b else f"{a} and above" if endless else f"{a} to {b}"
                for a, b, endless in ends
            ]
            return ", ".join(texts) or "never"

        rows = [
            {
                "scenario": name,
                "selected_share": share,
                "S_from": model.bounds[0],
                "S_to": model.bounds[1],
            }
            | {metric: words(model.implied_alpha(metric)) for metric in self.metrics(model)}
            for (name, share), model in self.models.items()
        ]
        yield Titled("The alpha at which each rate is equal in both groups", pd.DataFrame(rows))
        if len(self.models) == 1:
            yield Titled("Rates against alpha", self._curves(next(iter(self.models.values())), 13))

    def facts(self) -> dict[str, Any]:
        return {
            "scenarios": [
                {
                    "name": name,
                    "selected_share": share,
                    "bounds": model.bounds,
                    "implied_alpha": {m: model.implied_alpha(m) for m in self.metrics(model)},
                    "curves": self._curves(model, 61),
                }
                for (name, share), model in self.models.items()
            ]
        }
