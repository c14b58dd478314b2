"""texfetch: what a kernel's fetch returns, and why."""

from __future__ import annotations

from .. import output, subject
from ..arguments import Arguments
from ..explain import Explanation


def run(arguments: Arguments) -> None:
    with subject.opened(arguments) as opened:
        explanation = Explanation(opened.one(), arguments.at, arguments.layer, arguments.lod)
        if arguments.json:
            output.say_json({**explanation.data(), "notes": opened.notes})
        else:
            output.say("\n".join(explanation.lines()))
