"""Implements `texdump`, which writes textures to files.

`texwatch` and the Python API also write their files through `dump`.
"""

from __future__ import annotations

import collections
import os
from typing import TYPE_CHECKING, NamedTuple, Sequence

from ...errors import Error
from ...language import request
from ...language.filenames import Fields, Pattern, reduce_name
from ...language.filetypes import PAGE, file_type
from ...language.line import Line
from ...native import lib
from ...native.texture import Reference, Texture
from ...text import findings, output
from ...text.summary import part_words, summary
from ..expressions import READ, variables_by_handle
from ..kernel.declaration import kernel_named
from ..subject import Subject, opened
from ..target.proc import rank
from ..watch.changes import Change
from ..watch.series import Hit, Series

if TYPE_CHECKING:
    from ...page import Contents

#: How often each file name pattern has been used, which is the value of {hit}. It is counted for
#: each process, so that each run starts from 0.
_pattern_uses: collections.Counter[tuple[int, str]] = collections.Counter()


class _Written(NamedTuple):
    path: str
    levels: Sequence[lib.td_stats]
    mapping: lib.td_mapping


def run(line: Line) -> None:
    dump(line)


def dump(line: Line, hit: Hit | None = None) -> list[str]:
    """Writes the files, prints a line for each, and returns their paths."""
    wanted, job = request.of(line, READ), _Dump(line, hit)
    given, uses = (hit.launch, hit.uses) if hit else (None, None)
    with opened(wanted, True, given, uses) as subject:
        subject.require_some()
        job.run(subject, wanted.selection.all_levels)
    return list(job.paths.values())


class _Dump:
    """One use of the command, or one hit of a watch. It may write many files, or an .html page."""

    def __init__(self, line: Line, hit: Hit | None) -> None:
        self._options = request.picture(line, READ)
        self._pattern = Pattern(line.file)
        self._type = file_type(self._pattern, line.options)
        self._is_page = self._pattern.extension.lower() == PAGE
        self._hit = hit
        self._series, self._phase = (hit.series, hit.phase) if hit else (Series(), "")
        #: For a launch, this is its kernel's name and a space, which go before each texture's name.
        self._kernel = ""
        #: The values of the file name's placeholders that all the textures share.
        self._fields: dict[str, object] = {}
        #: The lines to print for each page, which wait until that page has been written.
        self._page_lines: dict[str, list[str]] = {}
        #: For a page of all textures, these are the variables that hold each handle.
        self._variables: dict[int, list[str]] = {}
        #: The name of the first texture that was found in each piece of memory.
        self._first_names: dict[bytes, str] = {}
        #: The files and page contents made so far, so that the same texels are not read twice.
        self._written: dict[object, _Written] = {}
        self._page_contents: dict[object, Contents] = {}
        #: The paths of the files written, by their normalised form.
        self.paths: dict[str, str] = {}

    def run(self, subject: Subject, all_levels: bool) -> None:
        pid = subject.session.pid
        use = (pid, self._pattern.text)
        self._series.begin(pid)
        self._fields = {"pid": pid, "hit": _pattern_uses[use], "level": 0}
        if subject.launch:
            self._kernel = kernel_named(subject.launch.symbol).name + " "
            self._fields["kernel"] = reduce_name(self._kernel.replace("::", "."))
        elif "kernel" in self._pattern.placeholders:
            raise Error("{kernel} goes with --args or --kernel")
        if "rank" in self._pattern.placeholders:
            self._fields["rank"] = rank(pid)
        if not self._is_page:
            many = [self._fields_of(each) for each in subject.references] if subject.many else None
            levels = all_levels and not self._type.many_levels
            self._pattern = self._pattern.completed(many, bool(self._hit), levels)
        elif subject.listed:
            self._variables = variables_by_handle()
        try:
            subject.each(self._dump_texture)
            self._write_pages()
        finally:
            _pattern_uses[use] += bool(self.paths) and self._phase != "before"
        output.say_notes(filter(self._series.is_new_topic, subject.notes))
        if self._phase != "before":
            self._series.end_hit()

    def _fields_of(self, reference: Reference) -> Fields:
        own = {"name": reduce_name(reference.name), "handle": reference.value}
        return {**self._fields, **own, "i": reference.position or 0}

    def _dump_texture(self, texture: Texture) -> None:
        native = texture.native
        # The source is opened first, since a freed array has no size to check the parts against.
        if self._type.stored:
            source = lib.td_texture_stored(native)
        else:
            source = texture.shown() if self._type.picture else texture.values()
        parts = texture.parts(self._type.all_levels)
        planes = self._type.stored and native.video
        if planes and (self._type.many_levels or part_words(texture.layout, parts)):
            raise Error("a video frame's bytes go whole into .raw; .npy takes any part of it")
        for group in [[p] for p in parts] if "level" in self._pattern.placeholders else [parts]:
            level = native.selection.level if native.reshaped else group[0].level
            path = self._pattern.path({**self._fields_of(texture.reference), "level": level})
            self._dump_parts(texture, source, group, path)

    def _dump_parts(
        self, texture: Texture, source: lib.td_source, parts: list[lib.td_part], path: str
    ) -> None:
        name, options = self._kernel + texture.reference.name, texture.suited(self._options)
        kept_range = self._series.ranges.get(name)
        if kept_range and not options.has_range:
            options = options.copy(
                has_range=True, keep_range=True, low=kept_range[0], high=kept_range[1]
            )
        labelled = self._pattern.extension.lower() == ".dds"
        contents_key = (texture.contents_key(labelled), kept_range, *map(bytes, parts))
        if self._is_page:
            page = self._series.page(path)
            if (path, contents_key) not in self._page_contents:
                page.check_room(source, parts)
            change = self._count_changes(texture, parts)
            if (path, contents_key) not in self._page_contents:
                self._page_contents[path, contents_key] = page.read(texture, parts, options)
            contents = self._page_contents[path, contents_key]
            page.add(texture, contents, self._labels(texture.reference, change))
            levels, mapping = contents.levels, contents.mapping
        else:
            planes = self._type.stored and texture.native.video
            whole = [lib.td_level_part(source.layout, 0)] if planes else parts
            lib.td_file_check(os.fsencode(path), source, whole, len(whole), options)
            change = self._count_changes(texture, parts)
            _, levels, mapping = self._write_file(source, whole, options, path, contents_key)
        # What a kernel is about to overwrite says nothing of the range of its results.
        if self._hit and self._phase != "before":
            self._series.keep_range(name, levels, mapping)
        line = self._line(texture, summary(texture, parts, levels, mapping, path), change)
        found = findings.after_dump(texture, parts, levels)
        news = (each for each in found if self._series.is_new_topic((name, each["id"])))
        lines = [line, *findings.lines(news)]
        if self._is_page:
            self._page_lines.setdefault(path, []).extend(lines)
        else:
            output.say("\n".join(lines))

    def _count_changes(self, texture: Texture, parts: list[lib.td_part]) -> Change:
        """In a watch, keeps these texels and says how they differ from the previous dump's."""
        baseline = self._hit.baseline if self._hit else None
        change = baseline.keep(texture, parts) if baseline else Change()
        launch = self._hit.launch if self._hit else None
        before = "before the whole graph" if launch and launch.members else "before the kernel"
        texts = {"before": before, "after": f"after it, {change.text}"}
        return change._replace(text=texts.get(self._phase, change.text))

    def _line(self, texture: Texture, start: str, change: Change) -> str:
        name = texture.reference.name
        owner = self._first_names.setdefault(texture.memory_key(), name)
        guessed = "an address" if texture.reference.kind == "pointer" else "a handle"
        clauses = (
            start,
            f"a guess: only its value suggests {guessed}" if texture.reference.is_guess else "",
            f"shares its memory with {owner}" if owner != name else "",
            change.text,
        )
        return "; ".join(filter(None, clauses))

    def _labels(self, reference: Reference, change: Change) -> dict[str, object]:
        name = self._kernel + reference.name
        title = [
            name,
            f"hit {self._fields['hit']}" * bool(self._hit),
            change.text * bool(self._phase),
        ]
        guess = ["a guess"] * reference.is_guess
        return {
            "name": name,
            "title": ", ".join(filter(None, title)),
            "variables": self._variables.get(reference.value, []) + guess,
            "changed": self._phase == "after" and change.differs,
        }

    def _write_file(
        self,
        source: lib.td_source,
        parts: list[lib.td_part],
        options: lib.td_picture_options,
        path: str,
        contents_key: object,
    ) -> _Written:
        key, file = os.path.normpath(path), os.fsencode(path)
        if key in self.paths:
            raise Error(f"{path} would be written twice; separate FILE's placeholders with _")
        # An earlier file with these contents is copied, unless it was a device such as /dev/null.
        if contents_key in self._written and os.path.isfile(self._written[contents_key].path):
            lib.td_file_copy(os.fsencode(self._written[contents_key].path), file)
        else:
            levels = lib.td_stats.array(len(parts))
            mapping = lib.td_file_write(file, source, parts, len(parts), options, levels)
            self._written[contents_key] = _Written(path, levels, mapping)
        self.paths[key] = path
        return self._written[contents_key]

    def _write_pages(self) -> None:
        for path, lines in self._page_lines.items():
            self._series.pages[path].write(path)
            self.paths[os.path.normpath(path)] = path
            output.say("\n".join(lines))
        if "hit" in self._pattern.placeholders and self._phase != "before":
            self._series.pages.clear()
