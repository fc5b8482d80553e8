"""The order in which a lottery takes people, and the codes that stand for them in public."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fairopt.maths.choices import Choices
from fairopt.maths.numbers import Ints
from fairopt.problem.problem import Problem
from fairopt.problem.record import inputs_hash


@dataclass(frozen=True, eq=False)
class Roll:
    """The k-th on the roll is the person `people[k]`, and has the k-th lowest of the `codes`.

    Its entries are their choices, in the same order. Format 2 had no codes, and went by ids.
    """

    problem: Problem
    people: Ints
    codes: Ints | None = None
    salt: str = ""

    @classmethod
    def of(cls, problem: Problem) -> Roll:
        """The codes come from all the inputs, which only the office knows.

        Reports show the plain hash of the inputs, so that one must not be the key.
        """
        names = problem.lottery.names.astype(str)
        has_ids = problem.lottery.rows is None
        inputs = inputs_hash(problem, b"codes") if has_ids else "\n".join(names.sort_values())
        key = f"{problem.settings.seed}:{inputs}"
        stream = hashlib.shake_256(f"codes:{key}".encode()).digest(8 * len(problem))
        codes = np.frombuffer(stream, ">u8").astype(np.uint64)
        by_name = names[problem.lottery.owner[problem.choices.first]].argsort()
        order, salt = codes.argsort(), hashlib.sha256(f"salt:{key}".encode()).hexdigest()
        return cls(problem, by_name[order], codes[order], salt)

    def __len__(self) -> int:
        return len(self.people)

    @cached_property
    def place(self) -> Ints:
        """Where each person is on the roll."""
        return inverse(self.people)

    @cached_property
    def choices(self) -> Ints:
        """The choice of each entry."""
        if (offers := self.problem.roster.offers) is None:
            return self.people
        return np.lexsort((offers.codes, self.place[self.problem.choices.person]))

    @cached_property
    def entry(self) -> Ints:
        """The entry of each choice."""
        return inverse(self.choices)

    @cached_property
    def entries(self) -> Choices:
        return Choices(self.place[self.problem.choices.person[self.choices]], len(self))

    @cached_property
    def offer(self) -> Ints:
        """That of each entry."""
        offers = self.problem.roster.offers
        return offers.codes[self.choices] if offers else np.zeros(len(self), np.intp)

    @cached_property
    def ids(self) -> np.ndarray:
        return self.problem.ids[self.people].astype(str).to_numpy(object)

    @cached_property
    def code_names(self) -> np.ndarray:
        """They begin with a letter, so that no spreadsheet takes one for a number."""
        assert self.codes is not None
        return np.array([f"c{code:016x}" for code in self.codes.tolist()], object)

    @property
    def column(self) -> dict[str, pd.Series]:
        """Each person's `code`, for a table by id."""
        if self.codes is None:
            return {}
        return {"code": pd.Series(self.code_names[self.place], self.problem.ids, "str")}

    @property
    def commitment(self) -> str:
        """It binds the office to who has which code. Without the salt, no guess can be tested."""
        lines = [self.salt, *(self.code_names + " " + self.ids)]
        return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def inverse(order: Ints) -> Ints:
    place = np.empty(len(order), np.intp)
    place[order] = np.arange(len(order))
    return place
