"""Implements `textype`, which describes a struct that holds an image, or lists the known types."""

from __future__ import annotations

from ...errors import Error
from ...language import grammar, reader
from ...language.line import Line
from ...text import output
from ..expressions import refuse_changes, textypes


def run(line: Line) -> None:
    name = textypes.spelling(str(line.texture or ""))
    if not line.options:
        _show(name)
        return
    if not name or line.has("pointer") == line.has("mdspan"):
        raise Error("give TYPE and --pointer; `help textype` has examples")
    if line.has("as") and line.has("opencv"):
        raise Error("give --as or --opencv, not both")
    if len(grammar.split_list(line.options.get("size", ""))) > 3:
        raise Error("give --size as W or W,H or W,H,D")
    line.value("as", reader.texel_format)
    line.value("layout", reader.order)
    for text in line.options.values():
        refuse_changes(text)
    textypes.user_rows[name] = line.options


def _show(wanted: str) -> None:
    table = {**textypes.built_in(), **{name: [row] for name, row in textypes.user_rows.items()}}
    if wanted and wanted not in table:
        raise Error(f"no textype has been given for {wanted}; textype alone lists the types")
    for name in [wanted] if wanted else table:
        for row in table[name]:
            options = (f"--{option} {text}".strip() for option, text in row.items())
            output.say(f"textype {name} {' '.join(options)}")
