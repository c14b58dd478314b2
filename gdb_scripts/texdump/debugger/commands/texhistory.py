"""Implements `texhistory`, which prints the recorded calls on a texture and its memory.

Without a texture, it prints the calls that failed.
"""

from __future__ import annotations

from ...errors import Error
from ...language import request
from ...language.line import Line
from ...native import lib
from ...text import history, output
from ..expressions import READ
from ..history.journal import Journal
from ..session import native_reference, open_session
from ..subject import Subject


def run(line: Line) -> None:
    wanted = request.of(line, READ)
    with open_session(wanted.route) as session:
        journal, forgotten = Journal(session.target), 0
        journal.require()
        if line.texture is None:
            events = journal.failures()
        else:
            reference, *others = Subject(session, wanted).references
            if others:
                raise Error(f"'{line.texture}' holds several; name one, such as {reference.name}")
            found = lib.td_history_of(session.target, native_reference(reference))
            if not found.count:
                raise Error(f"no recorded call made {reference.name}, or it went too long ago")
            events, forgotten = list(journal.events(found)), found.forgotten
    if line.has("json"):
        output.say_json([each.data() for each in events])
        return
    output.say(
        "\n".join(history.event_lines(events)) or "No creation or copy has failed in the driver."
    )
    output.say_notes(history.gaps(journal.recording, forgotten, line.texture is not None))
