"""texinfo: all live textures as a table, or one in full."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from ...errors import Error
from ...language import request
from ...language.line import Line
from ...language.options import BYTES, PART, SAMPLED
from ...text import description, listing, output, records
from ..expressions import READ, variables_by_handle
from ..subject import Subject, opened


@contextlib.contextmanager
def _opened(line: Line, quiet: bool) -> Iterator[Subject]:
    wanted = request.of(line, READ)
    for option in (*PART.options, *BYTES.options, SAMPLED):
        if line.texture is None and line.has(option.name):
            raise Error(
                f"--{option.name} needs a TEXTURE; the list of all textures reads no texels"
            )
    with opened(wanted, quiet) as subject:
        yield subject


def _data(subject: Subject, line: Line) -> Any:
    """One object for one texture; a list for a container, or for all textures."""
    if line.texture is None:
        names = variables_by_handle()
        return [records.listed(t, names.get(t.reference.value, [])) for t in subject.listed]
    found = subject.each(records.in_full)
    for data in found:
        data["notes"] = subject.notes
    return found if subject.many else found[0]


def as_data(line: Line) -> Any:
    with _opened(line, quiet=True) as subject:
        return _data(subject, line)


def run(line: Line) -> None:
    with _opened(line, quiet=line.has("json")) as subject:
        if line.has("json"):
            output.say_json(_data(subject, line))
        elif line.texture is not None:
            subject.each(lambda texture: output.say("\n".join(description.lines(texture))))
        elif subject.listed:
            output.say("\n".join(listing.lines(subject.listed, variables_by_handle())))
        else:
            output.say("No live texture or surface objects.")
