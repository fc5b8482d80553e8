"""Time fairopt against its peers, and print the tables of docs/performance.md.

pip install ".[benchmark]" && python tests/benchmarks/run.py [SECTION ...]
"""

import json
import math
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

TESTS = Path(__file__).parents[1]
PATHS = [str(TESTS), str(TESTS.parent / "models"), str(TESTS.parent / "instances")]
sys.path += PATHS

import heuristics  # noqa: E402
import numpy as np  # noqa: E402
import ordinary  # noqa: E402
import pandas as pd  # noqa: E402
from families import AWKWARD, CLIFFS, MAIN, ODDS, PARITY, SEED, instance  # noqa: E402
from make_panel import panel  # noqa: E402
from support import DATA, INSTANCES, TALK  # noqa: E402

import fairopt  # noqa: E402

PEER_LIMIT, OWN_LIMIT = 15, 15  # seconds
PANEL_LIMIT, TRIAL_LIMIT = 60, 5
# The trials decide which heuristics stay, so they use none of the seeds that are reported.
TRIAL_SEEDS = {"ordinary": range(1000, 1100), "harder": range(1100, 1120), "assignment": range(10)}


def timed(work):
    """The median seconds of three runs, or those of one slow run, and the outcome."""
    times = []
    while len(times) < 3 and sum(times) < 2:
        start = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - start)
    return sorted(times)[(len(times) - 1) // 2], outcome


def ours(name, n, limit=OWN_LIMIT):
    frame, keys = instance(name, n)
    return timed(lambda: fairopt.solve(fairopt.Problem(frame, **keys), time_limit=limit))


def shown(seconds, result):
    return f"{seconds:.3g}" if result.status == "optimal" else f"stopped, gap {result.gap:.0e}"


def fastest_peer(name, n, result, limit=PEER_LIMIT, solvers=("SCIP", "HiGHS", "CP-SAT")):
    """The seconds and the name of the first to prove a right answer; no name if none does."""
    best, wrong = (limit, None), False
    for solver in solvers:
        command = [sys.executable, Path(__file__).with_name("peers.py"), solver, name, str(n)]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(PATHS)}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            process.stdout.readline()
            with suppress(subprocess.TimeoutExpired):
                seconds, rows = json.loads(process.communicate(timeout=best[0])[0])
                selection = np.isin(np.arange(len(result.selection)), rows)
                theirs = fairopt.Result(result.problem, selection, "given")
                assert theirs.broken or theirs.gain <= result.gain * (1 + result.gap + 1e-12), n
                # At a high alpha, a few people hold all the gain; then the list must be right.
                lists_agree = result.problem.alpha < 10 or theirs.selected.equals(result.selected)
                if theirs.broken or theirs.gain < result.gain * (1 - 2e-6) or not lists_agree:
                    wrong = True
                else:
                    best = min(best, (seconds, solver), key=lambda pair: pair[0])
            process.kill()
    return (math.nan, None) if wrong and not best[1] else best


def against_peer(name, n, **options):
    seconds, result = ours(name, n)
    peer, solver = (
        (math.nan, None)
        if result.problem.alpha == math.inf
        else fastest_peer(name, n, result, **options)
    )
    if math.isnan(peer):
        return f"{shown(seconds, result)}; no peer is right"
    if result.status != "optimal":
        return f"{shown(seconds, result)}; peer {f'{peer:.3g}' if solver else f'over {peer}'}"
    ratio = f"{peer / seconds:,.{int(peer / seconds < 10)}f}x"
    return f"{seconds:.3g}, " + (f"**{ratio}** {solver}" if solver else f"**over {ratio}**")


def row(*cells, header=False):
    print("\n" * header + "|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def one_programme(family, seed):
    """Our seconds, the peer's, and the gap of the list that is in hand after two seconds."""

    def attempt(limit):
        try:
            return ours(family, seed, limit)
        except fairopt.StoppedError:
            return limit, None

    start = time.perf_counter()
    try:
        seconds, result = attempt(OWN_LIMIT)
    except fairopt.InfeasibleError:
        return {"kind": "with no list", "seconds": time.perf_counter() - start, "in_hand": False}
    early = result if seconds <= 2 else attempt(2)[1]
    keys, proven = instance(family, seed)[1], result and result.status == "optimal"
    moves = any(rule["metric"] == "predictive_parity" for rule in keys["parity"])
    kind = "leximin" if keys["alpha"] == math.inf else "predictive parity" if moves else "linear"
    peer = math.nan
    if result and kind != "leximin":
        solvers = {"solvers": ["SCIP"]} if moves else {}
        if family == "assignment":
            kind = "in money" if keys["alpha"] else "in points"
            solvers = {"solvers": ["HiGHS on the matrix"]}
        peer, _ = fastest_peer(family, seed, result, **solvers)
    return {
        "kind": kind,
        "seconds": seconds if proven else OWN_LIMIT,
        "peer": peer,
        "in_hand": bool(early and (kind == "leximin" or early.gap <= 1e-3)),
    }


def programmes(family="ordinary", seeds=ordinary.HELD_OUT):
    rows = []
    for seed in seeds:
        rows.append(one_programme(family, seed))
        print(seed, rows[-1], ordinary.describe(*instance(family, seed)), file=sys.stderr)
    runs = pd.DataFrame(rows)
    columns = "Median seconds", "Times the peer", "Slower", "Proven in 10 s", "A good list in 2 s"
    row("Programmes", *columns, header=True)
    for kind, part in [*runs.groupby("kind"), ("all", runs)]:
        ratios = (part.peer / part.seconds).dropna()
        row(
            f"{len(part)} {kind}",
            f"{part.seconds.median():.2g}",
            f"**{np.exp(np.log(ratios).mean()):.1f}x** on {len(ratios)}" if len(ratios) else "",
            ((part.peer > 0.1) & (part.peer < part.seconds)).sum() if len(ratios) else "",
            (part.seconds <= 10).sum(),
            part.in_hand.sum(),
        )


def harder():
    programmes("harder", ordinary.HELD_OUT[:30])


def assignments():
    programmes("assignment", ordinary.HELD_OUT[:30])


def proof_seconds(family, seed):
    """The seconds of one solve, and its gain if that is proven."""
    frame, keys = instance(family, seed)
    problem, gain, start = fairopt.Problem(frame, **keys), None, time.perf_counter()
    with suppress(fairopt.InfeasibleError, fairopt.StoppedError):
        result = fairopt.solve(problem, time_limit=TRIAL_LIMIT)
        gain = result.gain if result.status == "optimal" else None
    return time.perf_counter() - start, gain


def earnings():
    """Each heuristic is switched off on the programmes where it acts."""
    trials = []
    for family, seeds in TRIAL_SEEDS.items():
        for seed in seeds:
            with heuristics.watched() as acted:
                seconds, gain = proof_seconds(family, seed)
            for name in sorted(acted):
                with heuristics.without(name):
                    other_seconds, other_gain = proof_seconds(family, seed)
                proven, other_proven = gain is not None, other_gain is not None
                assert not (proven and other_proven) or math.isclose(gain, other_gain, rel_tol=2e-6)
                trials.append((name, other_seconds / seconds, proven, other_proven))
                print(family, seed, f"{seconds:.3g}", *trials[-1], sep="\t", file=sys.stderr)
    runs = pd.DataFrame(trials, columns=["name", "ratio", "on", "off"])
    row("Without", "Programmes", "Times as long", "Proofs lost", "Proofs won", header=True)
    for name in heuristics.HEURISTICS:
        part = runs[runs.name == name]
        ratio = np.exp(np.log(part.ratio[part.on | part.off]).mean())
        row(name, len(part), f"{ratio:.2f}", (part.on > part.off).sum(), (part.off > part.on).sum())


def ranking_seconds():
    frame, _ = instance("parity", 10**6)
    a, b = frame.benefit.to_numpy(), frame.base.to_numpy()
    return timed(lambda: np.argsort(((a + b) ** 0.3 - b**0.3) / 0.3))[0]


def in_rankings(name, n, ranking):
    seconds, result = ours(name, n)
    return f"{shown(seconds, result)}, **{seconds / ranking:.0f}** rankings"


def main_families():
    ranking = ranking_seconds()
    row("Rules", "n = 1e3", "1e4", "1e5", f"1e6 (a ranking: {ranking:.3g})", header=True)
    for name in MAIN:
        million = in_rankings(name, 10**6, ranking)
        row(name, *(against_peer(name, 10**power) for power in (3, 4, 5)), million)


def cliffs():
    row("Parity, and", "n = 1e4", "1e5", header=True)
    for name in CLIFFS:
        row(name, against_peer(name, 10**4), shown(*ours(name, 10**5)))


def awkward():
    row("With a parity rule, at n = 5,000", "Seconds", header=True)
    for name in AWKWARD:
        row(name, shown(*ours(name, 5000)))


def counting():
    """The ordinary programmes' people, with unequal groups and tied scores."""
    ranking, seeds = ranking_seconds(), ordinary.HELD_OUT[:8]
    rules = {"parity": [PARITY], "two attributes": [PARITY, PARITY | {"by": "sex"}]}
    row(f"Rankings of {ranking:.3g} at 1e6", "Least", "Median", "Most", header=True)
    for name, parity in (rules | {"equalized odds": [ODDS]}).items():
        rankings = []
        for seed in seeds:
            frame = ordinary.applicants(np.random.default_rng(seed), 10**6)
            frame["qualified"] = frame.qualified.round()
            keys = {"select": 250_000, "alpha": 0.7, "group": "group", "qualified": "qualified"}
            fresh = partial(fairopt.Problem, frame, parity=parity, **keys)
            rankings.append(timed(lambda fresh=fresh: fairopt.solve(fresh()))[0] / ranking)
        row(name, *(f"{n:.0f}" for n in np.quantile(rankings, [0, 0.5, 1])))


def others():
    row("Case", "Measured", header=True)
    ranking = ranking_seconds()
    row("100,000 households, n = 250,000", in_rankings("one per household", 250_000, ranking))
    row("Five offers for each of 20,000 people", against_peer("five offers", 20_000, limit=60))
    row("Five offers for each of 200,000 people", in_rankings("five offers", 200_000, ranking))
    if DATA.is_dir():
        row("Law school, equalized odds, n = 20,798", against_peer("law school", 10))
    row(
        "Predictive parity, n = 1e4",
        against_peer("predictive parity", 10**4, solvers=["SCIP"]),
    )
    row("Predictive parity, n = 1e5", shown(*ours("predictive parity", 10**5)))


def scale():
    row("Rules", "n = 1e7", "Times 1e6", "Peak memory, with the table", header=True)
    for name in ("parity", "parity, budget"):
        (million, _), (seconds, _) = ours(name, 10**6), ours(name, 10**7, None)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        row(name, f"{seconds:.3g}", f"**{seconds / million:.1f}**", f"{peak:.1f} GB")
        del _


def commands():
    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return timed(lambda: subprocess.run(command, check=True, capture_output=True))[0]

    row("Command", "Seconds", "Times the baseline", header=True)
    imports = python("-c", "import pandas, pyomo.core, highspy")
    for options in ([], ["--alpha", "2"]):
        seconds = python("-m", "fairopt", "solve", TALK, *options)
        row(
            " ".join(["The talk's example", *options]),
            f"{seconds:.3g}",
            f"**{seconds / imports:.2f}**",
        )
    with tempfile.TemporaryDirectory() as folder:
        (frame, keys), table = instance("parity", 10**6), Path(folder, "million.csv")
        frame = frame[["benefit", "base", "group", "sex", "cost"]]
        frame.set_axis("A" + frame.index.astype(str)).to_csv(table, index_label="id")
        table.with_suffix(".yaml").write_text(json.dumps(keys | {"candidates": table.name}))
        reading = python("-c", f"import pandas; pandas.read_csv({str(table)!r})")
        for options in ([], ["--json"]):
            seconds = python("-m", "fairopt", "solve", table.with_suffix(".yaml"), *options)
            row(
                " ".join(["A million-row CSV", *options]),
                f"{seconds:.3g}",
                f"**{seconds / reading:.2f}**",
            )


def diagnosis(problem):
    quotas = [{"where": {"sex": sex}, "min": len(problem) // 7} for sex in "fm"]
    try:
        fairopt.solve(problem.replace(constraints=quotas))
    except fairopt.InfeasibleError as error:
        return error
    raise AssertionError("the quotas exceed the places")


def analyses():
    import fairlearn.metrics as fair

    def compare(work, sizes):
        for n in (10**3, 10**5, 10**6):
            frame, keys = instance("parity", n)
            problem = fairopt.Problem(frame, qualified="qualified", **keys)
            one, result = ours("parity", n) if n in sizes else (None, None)
            if result:
                result = fairopt.solve(problem)
                seconds, _ = timed(lambda p=problem, r=result: work(p, r))
            yield f"{seconds:.3g}, **{seconds / one:.1f}** solves" if result else ""

    folder = tempfile.TemporaryDirectory()
    page, ends, middle = Path(folder.name, "report.html"), (10**3, 10**6), (10**3, 10**5)
    row("With parity", "n = 1e3", "1e5", "1e6", header=True)
    for name, work, sizes in [
        ("audit", lambda p, r: fairopt.audit(p, r).intervals, ends),
        ("explain", lambda p, r: fairopt.explain(p, r.selected[0]).to_dict(), ends),
        ("reasons for all", lambda p, r: fairopt.reasons(p).table, middle),
        ("diagnosis of two quotas", lambda p, r: diagnosis(p), ends),
        ("save and verify", lambda p, r: fairopt.verify(p, r.to_dict()), {*ends, *middle}),
        ("refill", lambda p, r: fairopt.refill(p, r, r.selected[:10]), {*ends, *middle}),
        ("50-point sweep", lambda p, r: fairopt.alpha_path(p).table, middle),
        ("50-point frontier", lambda p, r: fairopt.frontier(p, points=50), middle),
        ("implied alpha", lambda p, r: fairopt.implied_alpha(p, fairopt.Parity(**PARITY)), middle),
        ("report", lambda p, r: fairopt.report(p, page), middle),
    ]:
        row(name, *compare(work, sizes))
    print(f"\nThe report at 1e5 has {page.stat().st_size / 1e6:.2f} MB.")
    scholarships = fairopt.load(INSTANCES / "scholarships.yaml")
    one, _ = timed(lambda: fairopt.solve(scholarships))
    seconds, _ = timed(lambda: fairopt.report(scholarships, page))
    print(f"That on the scholarships takes {seconds:.3g}, or **{seconds / one:.0f}** solves.")

    frame, keys = instance("equalized odds", 10**6)
    frame["chosen"] = (frame.benefit > 1).astype(int)
    names = "selection_rate", "true_positive_rate", "false_positive_rate"
    metrics = {name: getattr(fair, name) for name in names}
    mine, _ = timed(lambda: fairopt.audit(fairopt.Problem(frame, **keys), "chosen").gaps)
    theirs, _ = timed(
        lambda: fair.MetricFrame(
            metrics=metrics,
            y_true=frame.qualified,
            y_pred=frame.chosen,
            sensitive_features=frame.group,
        )
    )
    print(f"At 1e6, the audit of 20 rates is **{theirs / mine:.0f}x** MetricFrame's of three.")


def panels():
    row("Pool / seats", "The lowest chance", "Whole leximin", "The peer", header=True)
    for pool, seats in ((300, 30), (1500, 100)):
        frame, keys = panel(pool, seats, SEED)
        seconds, found = timed(partial(lottery_of, frame, keys))
        command = [
            os.environ.get("SORTITION_PYTHON", sys.executable),
            Path(__file__).with_name("sortition.py"),
            *map(str, (pool, seats, SEED)),
        ]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(PATHS)}
        peer = f"over {PANEL_LIMIT}"
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(
                command, capture_output=True, env=environment, timeout=PANEL_LIMIT
            )
            peer = "{1:.5f} in {0:.3g}".format(*json.loads(done.stdout.splitlines()[-1]))
        row(f"{pool} / {seats}", f"{found.lowest_chance:.5f}", shown(seconds, found), peer)


def lottery_of(frame, keys, limit=OWN_LIMIT):
    return fairopt.lottery(fairopt.Problem(frame, **keys), time_limit=limit)


def chances():
    random, equal = np.random.default_rng(SEED), {"benefit": 1, "base": 0, "alpha": "inf"}
    grants = pd.DataFrame({"cost": random.lognormal(11, 0.6, 40).round()})
    budget = {"sum": "cost", "max": round(0.3 * grants.cost.sum())}
    weights = pd.DataFrame({"benefit": random.uniform(1, 5, 10**5)})
    row("Lottery", "Seconds", "Solves", "A draw, in solves", header=True)
    for label, (frame, keys), more in [
        ("Parity and a budget, n = 2,000", instance("parity, budget", 2000), {"alpha": 1}),
        ("Parity, n = 100,000", instance("parity", 10**5), {"alpha": 1}),
        ("Weights, n = 100,000", (weights, {"base": 0, "alpha": 0.5}), {"select": 1000}),
        ("40 uneven grants", (grants, equal), {"select": {"min": 0}, "constraints": [budget]}),
    ]:
        fresh = partial(fairopt.Problem, frame, **keys | more)
        one, _ = timed(lambda fresh=fresh: fairopt.solve(fresh()))
        seconds, found = timed(partial(lottery_of, frame, keys | more))
        drawing, _ = timed(partial(found.draw, 1))
        row(label, shown(seconds, found), f"**{seconds / one:.0f}**", f"{drawing / one:.2g}")


def lotteries():
    """The ordinary programmes whose list is proven in two seconds."""
    rows = []
    for seed in ordinary.HELD_OUT[50:]:
        frame, keys = ordinary.programme(seed)
        with suppress(fairopt.InfeasibleError, fairopt.StoppedError):
            if fairopt.solve(fairopt.Problem(frame, **keys), time_limit=2).status == "optimal":
                start, found = time.perf_counter(), lottery_of(frame, keys, 10)
                seconds = time.perf_counter() - start
                early = found if seconds <= 5 else lottery_of(frame, keys, 5)
                rows.append((seconds, found.status == "optimal", early.gap <= 1e-3))
                print(seed, rows[-1], ordinary.describe(frame, keys), file=sys.stderr)
    seconds, proven, near = np.transpose(rows)
    row("Programmes", "Median seconds", "Proven in 10 s", "Within 0.1% at 5 s", header=True)
    row(len(rows), f"{np.median(seconds):.2g}", int(proven.sum()), int(near.sum()))


def stability():
    frame, keys = instance("parity", 10**5)
    fresh = partial(fairopt.Problem, frame, **keys | {"alpha": 1})
    one, _ = timed(lambda: fairopt.solve(fresh()))
    seconds, _ = timed(lambda: fairopt.stability(fresh(), 0.05))
    print(f"\n200 samples at 1e5 take {seconds:.3g}, or **{seconds / one:.0f}** solves.")


PROGRAMMES = programmes, harder, assignments, earnings
SOLVES = scale, *PROGRAMMES, main_families, counting, cliffs, awkward, others
SECTIONS = {
    f.__name__: f for f in (*SOLVES, commands, analyses, panels, chances, lotteries, stability)
}

if __name__ == "__main__":
    ours("parity", 1000)  # imports are not part of a solve
    for section in sys.argv[1:] or SECTIONS:
        SECTIONS[section]()
