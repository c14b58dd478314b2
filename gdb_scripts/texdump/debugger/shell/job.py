"""Holds what the shell program has asked this debugger to dump.

It also has the steps that `from_program`, `from_process` and `from_cores` share.
"""

from __future__ import annotations

import gdb

from ...errors import Error
from ...language import grammar
from ...language.line import Line
from ...shell.command_line import Order
from ...shell.exchange import Exchange, Outcome
from ...text.words import counted
from ..commands.texwatch import Watch
from ..watch.launches import KernelBreakpoint
from . import running


class Job:
    def __init__(self, exchange: Exchange) -> None:
        self.exchange = exchange
        saved = exchange.job()
        self.order = Order(*saved["order"])
        #: gdb's exec-wrapper: the command that restores the program's surroundings, and then
        #: becomes the program.
        self.wrapper: str = saved["wrapper"]
        self._executable: str = saved["inheritance"]["executable"]
        # The line is built from its parts, so that no text of the user's is parsed as a gdb
        # command.
        options = dict(self.order.options)
        if "kernel" in options:
            options["kernel"] = grammar.quote(options["kernel"])
        self.line = Line(self.order.texture, self.order.file, options)

    def open_program(self) -> None:
        running.open_program(self._executable)

    def announce_process(self) -> None:
        """Tells the shell program where to send the signals that it gets."""
        self.exchange.save_outcome(Outcome(gdb.selected_inferior().pid))

    def require_dumps(self, watch: Watch) -> None:
        """Raises an error unless the watch, which has ended, made dumps and all of them worked."""
        options = self.order.options
        with_condition = f" with {options['if']}" if "if" in options else ""
        if watch.abandoned:
            raise Error(f"the watch gave up: {watch.abandoned}")
        if watch.failures:
            raise Error(f"{watch.failures} of {watch.failures + watch.dumps} dumps failed")
        if not watch.dumps and watch.hits and "skip" in options:
            hits = counted(watch.hits, "hit")
            raise Error(f"nothing was dumped: --skip {options['skip']} passed over all {hits}")
        if not watch.dumps and isinstance(watch.breakpoint, KernelBreakpoint):
            raise Error(f"nothing was dumped: {watch.breakpoint.why_no_hit()}")
        if not watch.dumps:
            raise Error(
                f"nothing was dumped: the program never reached {options['break']}"
                f"{with_condition}; check the spelling and build with -g, or for a kernel use "
                "--kernel NAME --args, which needs no debug information"
            )
