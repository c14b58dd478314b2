"""Writes textures to files, for texdump, texwatch and the Python API."""

from __future__ import annotations

import collections
import os
from typing import TYPE_CHECKING, Any, Callable, Sequence

from .. import output, parts, report, stats
from ..arguments import Arguments, Parsed
from ..errors import Error
from ..native import lib
from ..request import Reference
from ..subject import Subject, opened
from ..survey import warnings
from ..texture import Texture
from .filenames import Fields, Pattern, reduce_name
from .filetypes import PAGE, file_type
from .rank import rank

if TYPE_CHECKING:
    from ..page import Page

#: Gives words to append to a file's line, from the texture, its reference and the parts written.
Remark = Callable[[Texture, Reference, Sequence[Any]], str]

#: How often each pattern has been used, by process, so that each run starts from 0.
_uses: collections.Counter[tuple[int, str]] = collections.Counter()


class Series:
    """What the dumps of one watch share within a run."""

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


def check(parsed: Parsed) -> None:
    """Refuses a FILE that no dump with these options could write."""
    file_type(Pattern(parsed.file), [option.name for option in parsed.options])


def dump(
    arguments: Arguments, series: Series | None = None, remark: Remark | None = None
) -> list[str]:
    """Writes the files, prints a line for each, and returns their paths."""
    job = _Job(arguments, series, remark)
    with opened(arguments, quiet=True) as subject:
        subject.require_some()
        job.run(subject)
    return list(job.paths.values())


class _Job:
    def __init__(self, arguments: Arguments, series: Series | None, remark: Remark | None) -> None:
        self._arguments = arguments
        self._pattern = Pattern(arguments.file)
        self._type = file_type(self._pattern, arguments.given)
        self._watching = series is not None
        self._series = series or Series()
        self._remark = remark
        self._fields: dict[str, object] = {}
        #: A page's lines wait until it is written.
        self._page_lines: dict[str, list[str]] = {}
        #: The files written, by their normal form.
        self.paths: dict[str, str] = {}

    def run(self, subject: Subject) -> None:
        pid = subject.session.pid
        use = (pid, self._arguments.file)
        self._series.begin(pid)
        self._fields = {"pid": pid, "hit": _uses[use], "level": 0}
        if "rank" in self._pattern.placeholders:
            self._fields["rank"] = rank(pid)
        if self._type is not PAGE:
            many = [self._fields_of(each) for each in subject.references] if subject.many else None
            levels = self._arguments.level == "all" and not self._type.many_levels
            self._pattern = self._pattern.completed(many, self._watching, levels)
        try:
            subject.each(self._dump_texture)
            self._write_pages()
        finally:
            _uses[use] += bool(self.paths)
        output.say_notes(filter(self._series.is_news, subject.notes))

    def _fields_of(self, reference: Reference) -> Fields:
        own = {"name": reduce_name(reference.name), "handle": reference.value}
        return {**self._fields, **own, "i": reference.position or 0}

    def _dump_texture(self, texture: Texture, reference: Reference) -> None:
        # Before the parts, since a freed array has no size to check them against.
        source = texture.stored() if self._type.stored else texture.values()
        picked = parts.select(self._arguments, texture.layout, self._type.all_levels)
        apart = "level" in self._pattern.placeholders
        for group in [[part] for part in picked] if apart else [picked]:
            level = group[0].level + self._arguments.reinterpretation.level
            path = self._pattern.path({**self._fields_of(reference), "level": level})
            self._dump_parts(texture, reference, source, group, path)

    def _dump_parts(
        self, texture: Texture, reference: Reference, source: Any, group: list[Any], path: str
    ) -> None:
        options = self._picture_options(reference)
        if self._type is PAGE:
            levels, mapping = self._add_to_page(texture, group, options, path)
        else:
            levels, mapping = self._write_file(source, group, options, path)
        self._keep_range(reference, levels, mapping)
        line = report.summary(texture, group, levels, mapping, path)
        remark = self._remark(texture, reference, group) if self._remark else ""
        found = warnings(texture, group, levels)
        news = (each for each in found if self._series.is_news((reference.name, each.id)))
        lines = [f"{line}; {remark}" if remark else line, *report.finding_lines(news)]
        if self._type is PAGE:
            self._page_lines.setdefault(path, []).extend(lines)
        else:
            output.say("\n".join(lines))

    def _picture_options(self, reference: Reference) -> Any:
        options = self._arguments.picture_options
        kept = self._series.ranges.get(reference.name)
        if kept and not options.has_range:
            options.has_range = options.keep_range = True
            options.low, options.high = kept
        return options

    def _keep_range(self, reference: Reference, levels: Any, mapping: Any) -> None:
        """A blank first frame says nothing about the range, so it waits for one that does."""
        if not self._watching or mapping.scaling != lib.TD_SCALING_STRETCHED:
            return
        varies = any(each.min < each.max for each in stats.channels(levels))
        if varies and mapping.low < mapping.high:
            self._series.ranges.setdefault(reference.name, (mapping.low, mapping.high))

    def _write_file(
        self, source: Any, group: list[Any], options: Any, path: str
    ) -> tuple[Any, Any]:
        key = os.path.normpath(path)
        if key in self.paths:
            raise Error(f"{path} would be written twice; separate FILE's placeholders with _")
        count = len(group)
        levels, mapping = (lib.td_stats * count)(), lib.td_mapping()
        array = (lib.td_part * count)(*group)
        lib.td_file_write(os.fsencode(path), source, array, count, options, levels, mapping)
        self.paths[key] = path
        return levels, mapping

    def _add_to_page(
        self, texture: Texture, group: list[Any], options: Any, path: str
    ) -> tuple[Any, Any]:
        from ..page import Page

        if path not in self._series.pages:
            self._series.pages[path] = Page()
        hit = f", hit {self._fields['hit']}" if self._watching else ""
        return self._series.pages[path].add(texture, group, options, texture.reference.name + hit)

    def _write_pages(self) -> None:
        for path, lines in self._page_lines.items():
            self._series.pages[path].write(path)
            self.paths[os.path.normpath(path)] = path
            output.say("\n".join(lines))
        if "hit" in self._pattern.placeholders:
            self._series.pages.clear()
