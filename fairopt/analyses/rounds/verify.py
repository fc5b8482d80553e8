"""Replay a saved programme round by round, trusting nothing in it."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from fairopt.analyses.next_round import joined, pins_of
from fairopt.analyses.rounds.findings import Examination, Verification
from fairopt.analyses.rounds.list_check import ListCheck, other_settings
from fairopt.analyses.rounds.programme import Programme, as_instances, is_an_old_refill, own_pins
from fairopt.analyses.rounds.sameness import differing_keys, settings_of
from fairopt.errors import InputError, StoppedError, some
from fairopt.files.decisions import as_record, overrides_in
from fairopt.files.saved import Saved, read_json
from fairopt.problem.problem import Problem
from fairopt.problem.record import Record, inputs_hash
from fairopt.problem.result import Result
from fairopt.solving.monitor import Limits
from fairopt.summary import Summary, count, plain
lazy from fairopt.analyses.lotteries.lottery import Lottery
lazy from fairopt.analyses.rounds.draw_check import DrawCheck

ANOTHER_INSTANCE = "it had another table or other rules"
SINCE_FORMAT_2 = "seed", "requested_gap", "rounds", "ties_complete", "offers", "ineligible"


def verify(
    problem: Problem,
    saved: Result | Lottery | Saved,
    *,
    earlier: Problem | Sequence[Problem] = (),
    time_limit: float | None = None,
    overrides: bool = False,
) -> Verification:
    """Replay a saved list, lottery or draw with the rounds before it, and recompute every field.

    `earlier` has the instances of rounds whose table or rules were others, in any order. With
    `overrides`, a round may have used the alpha or select that the command line gave.
    """
    data, name = read_json(saved.to_dict() if isinstance(saved, Summary) else saved)
    replay = Replay(problem, as_instances(earlier), as_record(data, name), Limits(time_limit))
    if data.get("format") == 1 and (later := [key for key in SINCE_FORMAT_2 if key in data]):
        replay.note("its format", False, f"it says 1, which had no {some(later)}")
    try:
        replay.run(overrides)
    except StoppedError as error:
        replay.note("finished", None, f"the check {error.cause}; run it again to settle it")
    except InputError as error:
        replay.note("known ids", False, error.faults[0].cause)
    return replay.verification


class RoundProblem(NamedTuple):
    """The problem of a round, from an instance and the keys that the command line overrode."""

    instance: Problem
    problem: Problem
    overrides: Collection[str]


class Replay(Examination):
    def __init__(
        self, instance: Problem, earlier: list[Problem], saved: Record, limits: Limits
    ) -> None:
        super().__init__(instance, limits)
        self.earlier, self.programme = earlier, Programme(saved)

    def run(self, overrides: bool) -> None:
        programme, oldest = self.programme, [*self.earlier, self.instance][0]
        if self.was_read_otherwise(programme.unpinned(0, oldest, ()), programme.records[0]):
            return
        found = self._earlier_problems(overrides)
        for number, match in enumerate(found):
            if match:
                self._check(number, *match)
            else:
                lacking = Examination(self.instance, self.limits)
                lacking.missing(ANOTHER_INSTANCE, "give its instance with --earlier")
                self.take_over(lacking, f"round {number + 1}: ")
        self._events([*(match and match.instance for match in found), self.instance])
        last = self._problem_of(programme.last, self.instance, overrides)
        self.python_rules(last.problem)
        self._check(programme.last, *last)

    def _problem_of(self, number: int, instance: Problem, overrides: bool) -> RoundProblem:
        keys = overrides_in(self.programme.records[number]) if overrides else {}
        return RoundProblem(instance, self.programme.problem(number, instance, keys), keys)

    def _earlier_problems(self, overrides: bool) -> list[RoundProblem | None]:
        """For each earlier round, that of the given instance which it had, if any.

        An instance serves one run of rounds, or else a file could go back to one that suits it.
        """
        found: list[RoundProblem | None] = [None] * self.programme.last
        current, unused, pins = self.instance, list(self.earlier), own_pins(self.programme.records)
        for number in reversed(range(len(found))):
            for instance in _likeliest_first([current, *unused], pins[number]):
                with suppress(InputError):
                    match = self._problem_of(number, instance, overrides)
                    if _is_that_of(self.programme.records[number], match.problem):
                        if instance is not current:
                            unused.remove(current := instance)
                        found[number] = match
                        break
        return found

    def _check(
        self, number: int, instance: Problem, problem: Problem, keys: Collection[str]
    ) -> None:
        programme, is_last = self.programme, number == self.programme.last
        record = programme.records[number]
        check = (DrawCheck if "lottery" in record else ListCheck)(instance, self.limits)
        try:
            _note_departures(check, instance, record, keys)
            if isinstance(check, ListCheck) and not number and is_an_old_refill(record):
                check.old_refill(programme.unpinned(0, instance, keys), record)
            (check.in_full if is_last else check.decision)(problem, record)
        finally:
            self.take_over(check, "" if is_last else f"round {number + 1}: ")

    def _events(self, had: list[Problem | None]) -> None:
        """What happened between the rounds, of which the withdrawals cannot be checked."""
        rounds, first = self.programme.earlier, self.programme.records[0]
        gone = [i for round in rounds for i in round.withdrawn]
        if is_an_old_refill(first):
            excluded = set(map(str, (had[0] or self.instance).exclude))
            old = map(str, first["settings"].get("exclude", ()))
            gone = [*(i for i in old if i not in excluded), *gone]
        if rounds or gone:
            people = count(len(gone)) + f" ({some(gone)})" * bool(gone)
            self.caveat(f"it is a refill that takes it as given that {people} withdrew")
        for number, (round, (before, now)) in enumerate(zip(rounds, pairwise(had)), 2):
            if round.record.get("offers") and not round.moves:
                self.caveat(f"in round {number}, no holder was allowed to move up")
            if before and now and (round.joined is not None or round.record["format"] > 2):
                agrees = plain(joined(now, before.roster.everyone)) == plain(round.joined)
                self.note(f"round {number}: late applicants as recorded", agrees)
            recorded = self.programme.records[number - 1]["format"] > 2
            if now and recorded and differing_keys(pins_of(now), round.pins or {}):
                self.caveat(f"round {number} records another include or exclude than its instance")
        self._old_formats(had, gone)
        if unused := sum(all(instance is not used for used in had) for instance in self.earlier):
            self.caveat(f"no round needed {count(unused, 'of', 'of')} the earlier instances")

    def _old_formats(self, had: list[Problem | None], gone: list[str]) -> None:
        """A file can claim any format, so the reader must know where that kept someone out."""
        formats = [record["format"] for record in self.programme.records]
        if formats != sorted(formats):
            self.note("its formats", False, "a round has an older one than the round before it")
        for number, (record, instance) in enumerate(zip(self.programme.records, had), 1):
            if instance and number > 1 and min(formats) < 3:
                known = {*gone, *map(str, instance.exclude)}
                if out := set(map(str, record["settings"].get("exclude", ()))) - known:
                    self.caveat(
                        f"round {number} keeps out {some(sorted(out))}, as earlier formats did "
                        "with anyone who had once been excluded"
                    )


def _note_departures(
    check: Examination, instance: Problem, record: Record, keys: Collection[str]
) -> None:
    ours, theirs = settings_of(instance) if keys else {}, record["settings"]
    for key in sorted(key for key in keys if ours[key] != theirs[key]):
        check.caveat(f"it used {key} {theirs[key]} in place of the instance's {ours[key]}")
    pins = record["format"] == 1 and (instance.include or instance.exclude)
    if pins and (advice := instance.roster.on_row_numbers):
        check.caveat(f"it takes include and exclude as row numbers, but today {advice}")


def _likeliest_first(instances: list[Problem], pins: Record | None) -> list[Problem]:
    """Several may give a round the same problem. The one that it had also has its own `pins`."""
    return sorted(
        instances, key=lambda p: pins is not None and bool(differing_keys(pins_of(p), pins))
    )


def _is_that_of(record: Record, problem: Problem) -> bool:
    return not other_settings(problem, record) and inputs_hash(problem) == record["inputs_sha256"]
