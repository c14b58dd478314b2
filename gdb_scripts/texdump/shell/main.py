"""Chooses what the shell program does, and turns failures into one line and a status."""

from __future__ import annotations

import os
import signal
import sys
from typing import Sequence

from ..errors import Error
from ..text.help import help_text
from . import check, command_line, debuggers, doctor, inheritance, launch, setup

_FAILURE = 1
_USAGE_ERROR = 2


def _print_error(problem: object) -> None:
    launch.print_stderr(f"texdump: {problem}")


def _start_debugger(name: str, words: Sequence[str], loader: str) -> int:
    """Replaces this process with an interactive debugger that has texdump's commands."""
    path = debuggers.require(name)
    for number in inheritance.IGNORED_BY_PYTHON:
        signal.signal(number, signal.SIG_DFL)
    unrecorded = words[:1] == ["--no-record"]
    record = [] if unrecorded else ["-iex", "set texdump record on"]
    command = [path, "-ix", loader, *record, *words[unrecorded:]]
    os.execve(path, command, inheritance.environment())


def _dump_or_check(words: Sequence[str], loader: str) -> int:
    try:
        order = (
            command_line.parse_check(words[1:])
            if words[0] == "check"
            else command_line.parse(words)
        )
    except Error as error:
        _print_error(error)
        return _USAGE_ERROR
    outcome = (
        check.run(order, loader)
        if isinstance(order, command_line.Check)
        else launch.run(order, loader)
    )
    if outcome.problem:
        _print_error(outcome.problem)
    if outcome.signal:
        inheritance.exit_by_signal(outcome.signal)
    return outcome.status or (_FAILURE if outcome.problem else 0)


def _dispatch(words: Sequence[str], loader: str) -> int:
    if not words or words[0] in ("-h", "--help", "help"):
        print(help_text(command_line.COMMAND), file=sys.stdout if words else sys.stderr)
        return 0 if words else _USAGE_ERROR
    if words[0] in debuggers.NAMES:
        return _start_debugger(words[0], list(words[1:]), loader)
    task = {"setup": setup.run, "doctor": doctor.run}.get(words[0])
    if task and len(words) > 1:
        _print_error(f"{words[0]} takes no arguments; see texdump --help")
        return _USAGE_ERROR
    return task(loader) if task else _dump_or_check(words, loader)


def main(words: Sequence[str], loader: str) -> int:
    """Runs the shell program, and returns its exit status.

    `words` are its arguments, and `loader` is the path of texdump-gdb.py.
    """
    try:
        return _dispatch(words, loader)
    except Error as error:
        _print_error(error)
        return error.status if isinstance(error, launch.NotRunnable) else _FAILURE
    except OSError as error:
        _print_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return _FAILURE
    except KeyboardInterrupt:
        inheritance.exit_by_signal(signal.SIGINT)
