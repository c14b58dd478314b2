"""Chooses what the shell program does, and turns failures into one line and a status."""

from __future__ import annotations

import functools
import os
import signal
import sys
from typing import Callable, Sequence

from ..errors import Error
from ..native import lib
from . import check, command_line, debuggers, inheritance, launch
from .exchange import Outcome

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


def _parse(words: Sequence[str]) -> Callable[[str], Outcome]:
    """Returns the function that does what the words ask for, given the loader's path."""
    if words[0] == "check":
        return functools.partial(check.run, command_line.parse_check(words[1:]))
    if words[0] == "trace":
        from . import trace

        return functools.partial(trace.run, command_line.parse_trace(words[1:]))
    return functools.partial(launch.run, command_line.parse(words))


def _run_program(words: Sequence[str], loader: str) -> int:
    try:
        run = _parse(words)
    except Error as error:
        _print_error(error)
        return _USAGE_ERROR
    outcome = run(loader)
    if outcome.problem:
        _print_error(outcome.problem)
    if outcome.signal:
        inheritance.exit_by_signal(outcome.signal)
    return outcome.status or (_FAILURE if outcome.problem else 0)


def _dispatch(words: Sequence[str], loader: str) -> int:
    if not words or words[0] == "help":
        raise command_line.HelpWanted
    if words[0] in ("--version", "version", "-V"):
        print(f"texdump {lib.td_release().decode()}")
        return 0
    if words[0] in debuggers.NAMES:
        return _start_debugger(words[0], list(words[1:]), loader)
    if words[0] not in ("setup", "doctor"):
        return _run_program(words, loader)
    if set(words) & set(command_line.HELP):
        raise command_line.HelpWanted
    if len(words) > 1:
        _print_error(f"{words[0]} takes no arguments; see texdump --help")
        return _USAGE_ERROR
    from . import doctor, setup

    return setup.run(loader) if words[0] == "setup" else doctor.run(loader)


def main(words: Sequence[str], loader: str) -> int:
    """Runs the shell program, and returns its exit status.

    `words` are its arguments, and `loader` is the path of texdump-gdb.py.
    """
    try:
        return _dispatch(words, loader)
    except command_line.HelpWanted:
        from ..text.help import help_text

        print(help_text(command_line.COMMAND), file=sys.stdout if words else sys.stderr)
        return 0 if words else _USAGE_ERROR
    except Error as error:
        _print_error(error)
        return error.status if isinstance(error, launch.NotRunnable) else _FAILURE
    except OSError as error:
        _print_error(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
        return _FAILURE
    except KeyboardInterrupt:
        inheritance.exit_by_signal(signal.SIGINT)
