"""Holds what the dumps of one watch share: value ranges, HTML pages and what has been said."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple, Sequence

from ...native import lib
from ...native.texture import channels

if TYPE_CHECKING:
    from ...page import Page
    from ..kernel.launch import Launch
    from ..subject import Uses
    from .changes import Baseline


class Series:
    """The state that passes from one dump of a watch to the next. Each run starts it afresh."""

    def __init__(self) -> None:
        self.pid = 0
        #: For each texture's name, the first range to which its values were stretched.
        self.ranges: dict[str, tuple[float, float]] = {}
        self.pages: dict[str, Page] = {}
        self._previous_topics: set[object] = set()
        self._topics: set[object] = set()

    def begin(self, pid: int) -> None:
        """Starts the next dump."""
        if pid != self.pid:
            self.pid, self.ranges, self.pages = pid, {}, {}
            self._previous_topics, self._topics = set(), set()

    def end_hit(self) -> None:
        self._previous_topics, self._topics = self._topics, set()

    def is_new_topic(self, topic: object) -> bool:
        """Notes that this hit mentions a topic. Returns whether neither it nor the last one had."""
        is_new = topic not in self._previous_topics and topic not in self._topics
        self._topics.add(topic)
        return is_new

    def keep_range(
        self, name: str, levels: Sequence[lib.td_stats], mapping: lib.td_mapping
    ) -> None:
        """Keeps the range of a texture's first picture that is not blank.

        A blank frame says nothing about the range of those that follow.
        """
        stretched = mapping.scaling == lib.TD_SCALING_STRETCHED and mapping.low < mapping.high
        if stretched and any(each.min < each.max for each in channels(levels)):
            self.ranges.setdefault(name, (mapping.low, mapping.high))

    def page(self, path: str) -> Page:
        from ...page import Page

        if path not in self.pages:
            self.pages[path] = Page()
        return self.pages[path]


class Hit(NamedTuple):
    """One dump of a watch."""

    series: Series
    baseline: Baseline | None
    launch: Launch | None = None
    #: This is empty unless a page shows both sides of a launch.
    phase: Literal["", "before", "after"] = ""
    #: With --args, this gives the launch's uses.
    uses: Uses | None = None
