"""A cause in words for the applicant. They say nothing of any other person, and give no figure."""

import pandas as pd

from fairopt.analyses.reasons.causes import OFFER, PLACE, Cause
from fairopt.problem.result import Result
from fairopt.summary import listing

WITHDRAWN = "Your application was withdrawn, so you hold no place."


def why_ineligible(result: Result) -> pd.Series:
    """A sentence for each person who is, by id."""
    told = result.problem.roster.why_ineligible(result.problem.table.words)
    return told.mask(result.standing[told.index] == "withdrawn", WITHDRAWN)


def with_barred_offers(result: Result, sentences: pd.Series) -> pd.Series:
    """The sentences of some eligible people, by id, with any offers that were closed to them."""
    barred = result.problem.roster.why_not_every_offer(result.problem.table.words)
    more = barred.reindex(sentences.index, fill_value="")
    return sentences + more.mask(sentences == WITHDRAWN, "")


def sentence(result: Result, person: int, cause: Cause) -> str:
    problem = result.problem
    if result.standing.iloc[problem.roster.people[person]] == "withdrawn":
        return WITHDRAWN
    outcome = "were selected" if cause.selected else "were not selected"
    if cause.selected and result.offers is not None:
        outcome += f" for {problem.table.words.label(result.offers[problem.ids[person]])}"
    if cause.ground == "held":
        return f"You {outcome} in an earlier round, and that offer stands."
    you = f"In round {len(result.earlier) + 1}, you" if result.earlier else "You"
    return f"{you} {outcome}{_why(result, person, cause)}."


def _why(result: Result, person: int, cause: Cause) -> str:
    topics = listing(dict.fromkeys(rule.topic for rule in cause.rules))
    match cause.ground:
        case "excluded":
            return ", because your application was withdrawn or set aside"
        case "tie":
            return _tie(result, person)
        case "each rule":
            return _each_rule(cause, topics)
        case "ranking":
            return _despite_the_ranking(cause, topics)
        case "draw":
            return ". A draw by lot decided that"
        case "certain":
            return f". That was certain before the draw{_certain(cause, topics)}"
    return f"{_on_merit(result, person)}, and no single rule changed that"


def _tie(result: Result, person: int) -> str:
    lists = (
        "with you and without you" if result.offers is None else "with different outcomes for you"
    )
    how = "a lottery decided" if result.surely_by_lot[person] else "one of them had to be taken"
    return f". Lists {lists} were equally good, so {how}"


def _each_rule(cause: Cause, topics: str) -> str:
    without = f"Without {'that' if len(cause.rules) == 1 else 'any one of these'}, you would"
    if cause.otherwise == {OFFER}:
        return f". It is this offer because of {topics}. {without} have had another"
    if cause.otherwise == {PLACE, OFFER}:
        return f", because of {topics}. {without} have had another offer or none"
    return f", because of {topics}. {without} {'not ' * cause.selected}have been"


def _despite_the_ranking(cause: Cause, topics: str) -> str:
    given = "another offer" if cause.otherwise == {OFFER} else "a place"
    would = "would not" if cause.selected and cause.otherwise == {PLACE} else "would"
    breach = f", but that list would have broken {topics}" * bool(topics)
    return (
        f". Going down the ranking {would} have given you {given}{breach}. "
        "The best list that keeps to every rule was taken instead"
    )


def _certain(cause: Cause, topics: str) -> str:
    if cause.decided_by == "rule":
        return f", because of {topics}" + ", taken together" * (len(cause.rules) > 1)
    if cause.decided_by == "merit":
        return ", and going down the ranking gives the same outcome"
    return ", from the way in which the lottery shared out the chances"


def _on_merit(result: Result, person: int) -> str:
    if result.mask[person]:
        return " on merit: you ranked high enough for a place"
    if result.problem.objective.sign[result.shown[person]] <= 0:
        return ": the assessment showed no benefit to you from a place"
    return ": there were too few places to reach your rank"
