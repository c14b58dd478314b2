"""Pairs the launches of a run with those of an earlier one, by kernel and order.

The launches come one at a time. Each waits until some later ones have come, which tell whether it
was added, or whether some of the other run's are missing before it. Threads launch in any order
among themselves, so if the earlier run had several, each is paired with its namesake.
"""

from __future__ import annotations

import collections
import itertools
import math
from typing import Iterator, NamedTuple, Sequence

from .channel import Record

#: A pairing survives about half this many added or missing launches in a row.
LOOKAHEAD = 32
#: These are the costs of a launch with no partner, and of a pair whose grids or scalars differ.
_UNPAIRED_COST, _UNLIKE_COST = 10, 1
#: It costs less to be left over after the other run's end, so that of two equally good partners
#: the earlier one is taken. If that run may have gone on, it costs nothing.
_LEFT_OVER_COST = _UNPAIRED_COST - 2 * _UNLIKE_COST


class Pair(NamedTuple):
    launch: Record
    #: The other run's launch, or None if this one was added or lies past that run's last.
    other: Record | None
    #: The other run's launches that have no partner, and come just before.
    missing: Sequence[Record]
    #: Whether the other run had launches left.
    is_within: bool


class _Stretch(NamedTuple):
    """Some launches in a row."""

    launches: Sequence[Record]
    #: Whether the run is known to have no further ones.
    is_last: bool


def _signature(launch: Record) -> tuple[str, str]:
    return launch["kernel"], repr((launch["grid"], launch["block"], launch["scalars"]))


def _pair_cost(one: tuple[str, str], other: tuple[str, str]) -> float:
    return _UNLIKE_COST * (one != other) if one[0] == other[0] else math.inf


def _first_partner(ours: _Stretch, theirs: _Stretch) -> int | None:
    """Returns the index in `theirs` of the partner of our first, in the cheapest pairing."""
    mine, others = [*map(_signature, ours.launches)], [*map(_signature, theirs.launches)]
    if mine == others[: len(mine)]:
        return 0
    # costs[j] is the least cost of pairing what is left of `mine` with others[j:].
    costs: list[float] = [_LEFT_OVER_COST * ours.is_last * n for n in range(len(others), -1, -1)]
    for one in reversed(mine[1:]):
        later, costs = costs, [costs[-1] + _LEFT_OVER_COST * theirs.is_last] * len(costs)
        for j in reversed(range(len(others))):
            unpaired = min(later[j], costs[j + 1]) + _UNPAIRED_COST
            costs[j] = min(unpaired, later[j + 1] + _pair_cost(one, others[j]))
    choices = [
        (j * _UNPAIRED_COST + _pair_cost(mine[0], other) + costs[j + 1], j)
        for j, other in enumerate(others)
    ]
    cost, index = min(choices, default=(math.inf, 0))
    return index if cost <= costs[0] + _UNPAIRED_COST else None


class Matcher:
    def __init__(self, others: Sequence[Record], are_all: bool) -> None:
        """`are_all` says that the other run had no launches after these."""
        self.is_by_thread = len({each["thread"] for each in others}) > 1
        self._are_all = are_all
        #: These are the other run's launches after the last pair, by thread.
        self._others: dict[int, collections.deque[Record]] = collections.defaultdict(
            collections.deque
        )
        for each in others:
            self._others[self._thread(each)].append(each)
        self._waiting: list[Record] = []

    def _thread(self, launch: Record) -> int:
        return int(launch["thread"]) if self.is_by_thread else 0

    def add(self, launch: Record) -> Iterator[Pair]:
        """Yields the pairs that are settled by this launch's arrival."""
        self._waiting.append(launch)
        if len(self._waiting) > LOOKAHEAD:
            yield self._settle_first(False)

    def finish(self, are_all: bool) -> Iterator[Pair]:
        while self._waiting:
            yield self._settle_first(are_all)

    @property
    def left_over(self) -> Sequence[Record]:
        """After `finish`, these are the other run's launches past the last pair."""
        return [*itertools.chain(*self._others.values())]

    def _settle_first(self, are_all: bool) -> Pair:
        thread = self._thread(self._waiting[0])
        ours = [each for each in self._waiting if self._thread(each) == thread]
        left = self._others[thread]
        theirs = [*itertools.islice(left, 2 * LOOKAHEAD)]
        index = _first_partner(
            _Stretch(ours, are_all), _Stretch(theirs, self._are_all and len(theirs) == len(left))
        )
        launch = self._waiting.pop(0)
        if index is None:
            return Pair(launch, None, (), bool(theirs))
        *missing, other = (left.popleft() for _ in range(index + 1))
        return Pair(launch, other, missing, True)
