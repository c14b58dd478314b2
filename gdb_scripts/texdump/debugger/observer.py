"""Has the recorder observe launches, for `texdump check` and `texdump trace`.

The recorder runs a twin in place of a kernel, which notes what it fetches, loads and stores.
`Observer` answers its questions for twins. driver/observing.h has the protocol.
"""

from __future__ import annotations

import contextlib
from typing import Iterator

from ..native import lib
from ..text import coverage
from ..text.coverage import Why
from .session import Session, any_session
from .target import abi


class Observer:
    """Turns observing on in the selected process, which has to be at its cuInit."""

    def __init__(self, mode: int) -> None:
        """`mode` is an `enum td_observing`. The caller sets the breakpoints at `places`."""
        with any_session() as session:
            self.places = lib.td_observing_begin(session.target, mode)
        #: The recorder names these by their numbers, from 1.
        self._refusals: list[Why] = []

    def answer(self) -> None:
        """Answers the question at which the selected thread has stopped."""
        number = len(self._refusals) + 1
        with any_session() as session:
            refusal = lib.td_twin_question_answer(session.target, abi.arguments()[0], number)
        if refusal.reason:
            texts = (refusal.reason, refusal.remedy)
            self._refusals.append(Why(*(each.decode(errors="replace") for each in texts)))

    def explain(self, why: lib.td_why_unobserved) -> Why:
        if why.reason == lib.TD_UNOBSERVED_OBSTACLE and 0 < why.detail <= len(self._refusals):
            return self._refusals[why.detail - 1]
        return coverage.explain(why)


class Observed:
    """What came of observing one launch of a watch. It is filled in once the kernel has ended."""

    def __init__(self) -> None:
        #: The address for `observation_at`, which is good until the program goes on; or else 0.
        self.address = 0
        #: Why the launch was not observed.
        self.why: Why | None = None


@contextlib.contextmanager
def observation_at(session: Session, address: int) -> Iterator[lib.td_observation]:
    """Gives a copy of an observation, with its sites and notes."""
    observation = lib.td_observation_read(session.target, address)
    try:
        yield observation
    finally:
        lib.td_observation_destroy(observation)
