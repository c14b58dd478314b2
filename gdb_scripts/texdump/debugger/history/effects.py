"""Has the plugin judge what an observed launch did, and adds the lines that users read."""

from __future__ import annotations

import contextlib
import re
from typing import Iterator, NamedTuple

from ...native import lib
from ...text import findings, observed
from ...text.calls import Reported
from ...text.history import Event, Frame
from .journal import Journal

#: This matches a number, a size or a range in a message, but not the digits in a name.
_FIGURE = re.compile(r"(?<![\w.])-?\d[\w.+-]*")


class Judged(NamedTuple):
    #: The texture, the surface or the allocation that the finding is about.
    about: lib.td_description
    reported: Reported
    #: Its lines in the kernel, by what the kernel does there.
    sites: dict[str, Frame]


@contextlib.contextmanager
def effects_of(target: lib.td_target, observation: lib.td_observation) -> Iterator[lib.td_effects]:
    effects = lib.td_effects_open(target, observation)
    try:
        yield effects
    finally:
        lib.td_effects_close(effects)


def _line_of_site(observation: lib.td_observation, index: int, kernel: str) -> Iterator[Event]:
    """Yields a site's line as an event with one frame, if the PTX has lines."""
    (site,) = observation.sites[index : index + 1]
    file = lib.td_observation_file(observation, index)
    if file and site.line:
        frame = Frame(kernel, file.decode(errors="replace"), site.line, 0)
        yield Event(observed.verb(site), "", 0, 0, "", [frame], 1)


def judge(
    journal: Journal, observation: lib.td_observation, effects: lib.td_effects
) -> Iterator[Judged]:
    """Yields each finding about a launch."""
    kernel = journal.kernel(observation.launch).name
    judged, reached = lib.td_effects_judge(effects), effects.reached[: effects.count]
    for found in judged.items[: judged.count]:
        finding, description = found.finding, reached[found.reached].description
        sites = found.sites[: found.site_count]
        lines = [line for index in sites for line in _line_of_site(observation, index, kernel)]
        given = journal.event(observation.launch)._replace(what="given")
        calls = [journal.event(finding.created)]
        if finding.cause.what:
            calls.insert(0, journal.event(finding.cause)._replace(what="written"))
        text = observed.message(found, description, kernel)
        # It is one mistake wherever the kernel is launched from, and whatever its figures are.
        places = (each.stack[0][:3] for each in (*lines, *calls) if each.stack)
        key = (_FIGURE.sub("", text), *places)
        events, record = [*lines, given, *calls], findings.record(finding, text)
        record["basis"] = "observed"
        reported = Reported(record, events, finding.count, key, description.address)
        yield Judged(description, reported, {each.what: each.stack[0] for each in lines})
