"""What the dumps of one watch share."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Sequence

from ...native import lib
from ...native.texture import channels

if TYPE_CHECKING:
    from ...page import Page
    from ..kernel.launch import Launch
    from .changes import Baseline


class Series:
    """It starts afresh with each run."""

    def __init__(self) -> None:
        self.pid = 0
        #: The first stretched range, by the texture's name.
        self.ranges: dict[str, tuple[float, float]] = {}
        self.pages: dict[str, Page] = {}
        self._said_before: set[object] = set()
        self._said: set[object] = set()

    def begin(self, pid: int) -> None:
        """Starts the next dump."""
        if pid != self.pid:
            self.pid, self.ranges, self.pages, self._said = pid, {}, {}, set()
        self._said_before, self._said = self._said, set()

    def is_news(self, topic: object) -> bool:
        """Whether the dump before this one had nothing to say about it."""
        self._said.add(topic)
        return topic not in self._said_before

    def keep_range(
        self, name: str, levels: Sequence[lib.td_stats], mapping: lib.td_mapping
    ) -> None:
        """A blank first frame says nothing about the range, so it waits for one that does."""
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
    #: "before" or "after", where a page has both sides of a launch.
    phase: str = ""
