"""Runs `texdump trace`.

The debugger stores each launch's texels, as a --kernel watch would. Meanwhile this process takes
its records, compares them with another run's, and makes trace.json and the page.
"""

from __future__ import annotations

import contextlib
import os
import pathlib
from typing import Iterator

from ..errors import Error
from ..language.filenames import has_several_ranks, rank_in
from ..page.trace import PAGE_NAME
from ..text import trace as words
from ..trace import folder
from ..trace.channel import Receiver, TraceJob
from ..trace.comparing import Tolerance
from ..trace.writer import Baseline, Writer
from . import debuggers, launch
from .command_line import Order, Trace
from .exchange import Exchange, Outcome

_DIFFERENCE_STATUS = 1


def _of_this_rank(name: str) -> pathlib.Path:
    """Gives each of several ranks a folder of its own."""
    name = os.path.expanduser(name)
    if "{rank}" not in name and has_several_ranks(os.environb):
        name = name.rstrip("/") + "_rank{rank}"
    return pathlib.Path(name.replace("{rank}", str(rank_in(os.environb))))


def _folder_of(name: str) -> str:
    """A trace's page and its list each stand for their folder."""
    parent, file = os.path.split(name)
    is_own_file = file in (PAGE_NAME, folder.LIST_NAME) and not os.path.isdir(name)
    return (parent or os.curdir) if is_own_file else name


@contextlib.contextmanager
def _baseline(trace: Trace, root: pathlib.Path) -> Iterator[Baseline | None]:
    if trace.against is None:
        yield None
        return
    other = _of_this_rank(_folder_of(trace.against))
    ours, theirs = (pathlib.Path(os.path.realpath(each)) for each in (root, other))
    with folder.opened(other) as earlier:
        if ours == theirs:
            raise Error(f"the new trace would replace the one in {other}; give another --out")
        if theirs in ours.parents:
            raise Error(f"--out {root} is inside the trace in {other}; give another --out")
        yield Baseline(other, earlier, Tolerance(trace.tolerance, trace.relative))


def _selection(trace: Trace) -> str:
    """Returns the options that decide which launch is the first that is kept, and which follow."""
    chosen = {**trace.options, "skip": str(trace.skip)}
    return " ".join(f"--{key} {chosen[key]}" for key in ("kernel", "if", "skip") if key in chosen)


class _Follower:
    """Hands the debugger's records to the writer as they come."""

    def __init__(self, writer: Writer) -> None:
        self._writer = writer
        self.receiver: Receiver | None = None

    def __call__(self, exchange: Exchange) -> bool:
        self.receiver = self.receiver or Receiver(exchange.launches)
        record = self.receiver.next_launch()
        if record:
            self._writer.add(record)
        return record is not None


def run(trace: Trace, loader: str) -> Outcome:
    root = _of_this_rank(trace.folder)
    # An earlier trace is replaced only once nothing is known to stand in the way of a new one.
    launch.executable_of(trace.program)
    debuggers.candidates(trace.debugger, None, False)
    job = TraceJob(
        str(root.absolute()), trace.skip, trace.limit, trace.room, trace.record, trace.observes
    )
    order = Order(
        None, "", trace.options, trace.program, None, trace.debugger, trace.verbose
    )._replace(record=trace.record, trace=job)
    with _baseline(trace, root) as baseline, folder.claimed(root):
        writer = Writer(root, {"command": trace.program, "selection": _selection(trace)}, baseline)
        follower = _Follower(writer)
        try:
            outcome = launch.run(order, loader, follower)
        except Error as error:
            outcome = Outcome(problem=str(error))
        end = follower.receiver.end if follower.receiver else None
        summary = writer.finish(end, outcome.problem, -outcome.signal or outcome.status)
    for line in words.closing_lines(writer.tally, summary, str(root / PAGE_NAME)):
        launch.print_stderr(line)
    return outcome._replace(
        status=outcome.status or _DIFFERENCE_STATUS * bool(summary["first_difference"]),
        problem="; ".join(summary["problems"]),
    )
