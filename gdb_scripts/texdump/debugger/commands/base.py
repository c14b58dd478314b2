"""Makes a gdb command of each row in the table of language/commands.py.

A command's work is done by `run` in the module of this package that has the command's name. That
module is imported only when it is needed, so the plugin loads quickly.
"""

from __future__ import annotations

import importlib
from typing import Sequence

import gdb

from ...language.commands import COMMANDS, Command
from ...text.help import help_text
from ..failures import one_line_errors

_COMPLETERS = {
    "expression": gdb.COMPLETE_EXPRESSION,
    "location": gdb.COMPLETE_SYMBOL,
    "": gdb.COMPLETE_NONE,
}


class _GdbCommand(gdb.Command):
    def __init__(self, command: Command) -> None:
        self._command = command
        self.__doc__ = help_text(command)
        super().__init__(command.name, gdb.COMMAND_DATA)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        command = self._command
        with one_line_errors():
            from ...language.line import parse

            if command.result_variable:
                gdb.set_convenience_variable(command.result_variable, None)
            line = parse(command, argument)
            importlib.import_module(f"{__package__}.{command.name}").run(line)

    def complete(self, text: str, word: str | None) -> Sequence[str] | int:
        from ...language.completion import complete

        found = complete(self._command, text)
        if isinstance(found, str):
            return _COMPLETERS[found]
        # gdb replaces only what follows its own last word break, and "-" is one.
        typed, candidates = found
        kept = len(typed) - len(word or "")
        return [(word or "")[: max(0, -kept)] + each[max(0, kept) :] for each in candidates]


def register() -> None:
    for command in COMMANDS.values():
        _GdbCommand(command)
