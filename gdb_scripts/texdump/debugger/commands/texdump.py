"""texdump: writes textures to files, also for texwatch and the Python API."""

from __future__ import annotations

import collections
import os
from typing import TYPE_CHECKING, Callable, Sequence

from ...errors import Error
from ...language import request
from ...language.filenames import Fields, Pattern, reduce_name
from ...language.filetypes import PAGE, file_type
from ...language.line import Line
from ...native import lib
from ...native.texture import Reference, Texture, channels
from ...text import findings, output
from ...text.summary import summary
from ..expressions import READ
from ..subject import Subject, opened
from ..target.proc import rank

if TYPE_CHECKING:
    from ...page import Page

#: Gives words to append to a file's line, from the texture and the parts written.
Remark = Callable[[Texture, Sequence["lib.td_part"]], str]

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


def run(line: Line) -> None:
    dump(line)


def dump(line: Line, series: Series | None = None, remark: Remark | None = None) -> list[str]:
    """Writes the files, prints a line for each, and returns their paths."""
    wanted, job = request.of(line, READ), _Job(line, series, remark)
    with opened(wanted, quiet=True) as subject:
        subject.require_some()
        job.run(subject, wanted.selection.all_levels)
    return list(job.paths.values())


class _Job:
    def __init__(self, line: Line, series: Series | None, remark: Remark | None) -> None:
        self._options = request.picture(line, READ)
        self._pattern = Pattern(line.file)
        self._type = file_type(self._pattern, line.options)
        self._is_page = self._pattern.extension.lower() == PAGE
        self._watching = series is not None
        self._series = series or Series()
        self._remark = remark
        self._fields: dict[str, object] = {}
        #: A page's lines wait until it is written.
        self._page_lines: dict[str, list[str]] = {}
        #: The files written, by their normal form.
        self.paths: dict[str, str] = {}

    def run(self, subject: Subject, all_levels: bool) -> None:
        pid = subject.session.pid
        use = (pid, self._pattern.text)
        self._series.begin(pid)
        self._fields = {"pid": pid, "hit": _uses[use], "level": 0}
        if "rank" in self._pattern.placeholders:
            self._fields["rank"] = rank(pid)
        if not self._is_page:
            many = [self._fields_of(each) for each in subject.references] if subject.many else None
            levels = all_levels and not self._type.many_levels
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

    def _dump_texture(self, texture: Texture) -> None:
        native = texture.native
        # Before the parts, since a freed array has no size to check them against.
        if self._type.stored:
            source = lib.td_texture_stored(native)
        else:
            source = texture.shown() if self._type.picture else texture.values()
        parts = texture.parts(self._type.all_levels)
        for group in [[p] for p in parts] if "level" in self._pattern.placeholders else [parts]:
            level = native.selection.level if native.reshaped else group[0].level
            path = self._pattern.path({**self._fields_of(texture.reference), "level": level})
            self._dump_parts(texture, source, group, path)

    def _dump_parts(
        self, texture: Texture, source: lib.td_source, parts: list[lib.td_part], path: str
    ) -> None:
        name, options = texture.reference.name, self._options
        kept = self._series.ranges.get(name)
        if kept and not options.has_range:
            options = options.copy(has_range=True, keep_range=True, low=kept[0], high=kept[1])
        if self._is_page:
            title = f"{name}, hit {self._fields['hit']}" if self._watching else name
            levels, mapping = self._page(path).add(texture, parts, options, title)
        else:
            key, levels = os.path.normpath(path), lib.td_stats.array(len(parts))
            if key in self.paths:
                raise Error(f"{path} would be written twice; separate FILE's placeholders with _")
            file = os.fsencode(path)
            mapping = lib.td_file_write(file, source, parts, len(parts), options, levels)
            self.paths[key] = path
        self._keep_range(name, levels, mapping)
        line = summary(texture, parts, levels, mapping, path)
        remark = self._remark(texture, parts) if self._remark else ""
        found = findings.warnings(texture, parts, levels)
        news = (each for each in found if self._series.is_news((name, each["id"])))
        lines = [f"{line}; {remark}" if remark else line, *findings.lines(news)]
        if self._is_page:
            self._page_lines.setdefault(path, []).extend(lines)
        else:
            output.say("\n".join(lines))

    def _keep_range(
        self, name: str, levels: Sequence[lib.td_stats], mapping: lib.td_mapping
    ) -> None:
        """A blank first frame says nothing about the range, so it waits for one that does."""
        if not self._watching or mapping.scaling != lib.TD_SCALING_STRETCHED:
            return
        if mapping.low < mapping.high and any(each.min < each.max for each in channels(levels)):
            self._series.ranges.setdefault(name, (mapping.low, mapping.high))

    def _page(self, path: str) -> Page:
        from ...page import Page

        if path not in self._series.pages:
            self._series.pages[path] = Page()
        return self._series.pages[path]

    def _write_pages(self) -> None:
        for path, lines in self._page_lines.items():
            self._series.pages[path].write(path)
            self.paths[os.path.normpath(path)] = path
            output.say("\n".join(lines))
        if "hit" in self._pattern.placeholders:
            self._series.pages.clear()
