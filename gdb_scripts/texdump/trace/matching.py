"""Pairs the launches of a run with those of an earlier one, by kernel and order.

The launches come one at a time. Each waits until some later ones have come, which tell whether it
was added, or whether some of the other run's are missing before it.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple, Sequence

from .channel import Record

#: A pairing survives about half this many added or missing launches in a row.
LOOKAHEAD = 32
#: These are the costs of a launch with no partner, and of a pair whose grids or scalars differ.
_UNPAIRED_COST, _UNLIKE_COST = 10, 1


class Pair(NamedTuple):
    launch: Record
    #: The other run's launch, or None if this one was added or lies past that run's last.
    other: Record | None
    #: The other run's launches that have no partner, and come just before.
    missing: Sequence[Record]
    #: Whether the other run had launches left.
    is_within: bool


def _signature(launch: Record) -> tuple[str, str]:
    return launch["kernel"], repr((launch["grid"], launch["block"], launch["scalars"]))


def _first_partner(ours: Sequence[Record], theirs: Sequence[Record]) -> int | None:
    """Returns the index in `theirs` of the partner of `ours[0]`, in the cheapest pairing.

    Those that are left over at the end of `theirs` cost nothing, since more of ours may follow.
    """
    mine, others = [*map(_signature, ours)], [*map(_signature, theirs)]
    if mine == others[: len(mine)]:
        return 0

    def pair_cost(one: tuple[str, str], other: tuple[str, str]) -> float:
        return _UNLIKE_COST * (one != other) if one[0] == other[0] else float("inf")

    # costs[j] is the least cost of pairing what is left of `mine` with others[j:].
    costs = [0.0] * (len(others) + 1)
    for one in reversed(mine[1:]):
        later, costs = costs, [costs[-1] + _UNPAIRED_COST] * len(costs)
        for j in reversed(range(len(others))):
            unpaired = min(later[j], costs[j + 1]) + _UNPAIRED_COST
            costs[j] = min(unpaired, later[j + 1] + pair_cost(one, others[j]))
    choices = [
        (j * _UNPAIRED_COST + pair_cost(mine[0], other) + costs[j + 1], j)
        for j, other in enumerate(others)
    ]
    cost, index = min(choices, default=(float("inf"), 0))
    return index if cost <= costs[0] + _UNPAIRED_COST else None


class Matcher:
    def __init__(self, others: Sequence[Record]) -> None:
        self._others, self._next = others, 0
        self._waiting: list[Record] = []

    def add(self, launch: Record) -> Iterator[Pair]:
        """Yields the pairs that are settled by this launch's arrival."""
        self._waiting.append(launch)
        if len(self._waiting) > LOOKAHEAD:
            yield self._settle_first()

    def finish(self) -> Iterator[Pair]:
        while self._waiting:
            yield self._settle_first()

    @property
    def left_over(self) -> Sequence[Record]:
        """After `finish`, these are the other run's launches past the last pair."""
        return self._others[self._next :]

    def _settle_first(self) -> Pair:
        theirs = self._others[self._next : self._next + 2 * LOOKAHEAD]
        index = _first_partner(self._waiting, theirs)
        launch = self._waiting.pop(0)
        if index is None:
            return Pair(launch, None, (), bool(theirs))
        self._next += index + 1
        return Pair(launch, theirs[index], theirs[:index], True)
