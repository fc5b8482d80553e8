"""Policies side by side."""

import json

import pytest
from matplotlib.figure import Figure
from support import TALK

import fairopt


def test_each_list_is_judged_by_each_policy(talk):
    total, needy = (talk.replace(alpha=alpha, parity=[], seed=0) for alpha in (0, 2))
    found = fairopt.side_by_side(
        {"total": total, "needy": needy.replace(candidates=talk.candidates[::-1]), "even": talk}
    )
    lists = {name: set(result.selected) for name, result in found.results.items()}
    assert set(found.under_all) == set.intersection(*lists.values())
    assert set(found.under_none) == set(talk.ids) - set.union(*lists.values())
    assert set(found.under_some) == set.union(*lists.values()) - set(found.under_all) != set()
    benefit = talk.candidates.set_index("id").benefit
    kept = benefit[list(lists["needy"])].sum() / benefit.nlargest(9).sum()
    assert found.loss.loc["needy", "total"] == pytest.approx(1 - kept)
    assert found.loss.loc["even", "needy"] == pytest.approx(0.046014, abs=1e-6)
    assert found.loss.loc["needy", "needy"] == 0
    assert found.losses.breaks["needy", "even"] == "demographic_parity by group"
    assert found.by_group.selected["even"].tolist() == [6, 3]
    assert len(fairopt.plot(found, Figure().subplots()).patches) == 6


def test_policies_may_differ_on_who_is_eligible_but_not_on_who_applied(talk):
    strict = talk.replace(parity=[], eligible={"group": "majority"})
    found = fairopt.side_by_side({"strict": strict, "open": talk})
    assert found.by_group.selected.tolist() == [9, 0, 6, 3]
    assert found.losses.breaks["open", "strict"] == "eligible; select"
    with pytest.raises(fairopt.InputError, match="only one has M1"):
        fairopt.side_by_side({"a": talk, "b": talk.replace(candidates=talk.candidates[1:])})


def test_the_command(run, write):
    other = write(
        "needy.yaml",
        TALK.read_text().replace("alpha: 0.7", "alpha: 5").replace("select: 9", "select: 6"),
    )
    assert (
        "under some: 3"
        in run("side-by-side", TALK, other, "--plot", "p.png", "--out", "o.csv").stdout
    )
    assert json.loads(run("side-by-side", TALK, other, "--json").stdout)["under_some"] == [
        "M5",
        "M6",
        "P3",
    ]
