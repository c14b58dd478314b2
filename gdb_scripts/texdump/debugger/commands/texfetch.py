"""texfetch: what a kernel's fetch returns, and why."""

from __future__ import annotations

from ...language import request
from ...language.line import Line
from ...native import lib
from ...text import output
from ...text.fetch import Explanation
from ..expressions import READ
from ..subject import opened


def run(line: Line) -> None:
    wanted = request.of(line, READ)
    at, lod = line.value("at", READ.coordinates) or (), line.value("lod", READ.real) or 0
    query = lib.td_query(
        len(at), at, line.has("layer"), wanted.selection.layer, line.has("lod"), lod
    )
    with opened(wanted, quiet=line.has("json")) as subject:
        texture = subject.one()
        explanation = Explanation(texture, lib.td_explain(texture.native, query))
        if line.has("json"):
            output.say_json({**explanation.data(), "notes": subject.notes})
        else:
            output.say("\n".join(explanation.lines()))
