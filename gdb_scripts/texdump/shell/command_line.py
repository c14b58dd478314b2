"""Parses the shell program's arguments, and holds its help.

The options that it passes on to `texdump` or `texwatch` in the debugger come from the commands' own
table, and stay text until the debugger evaluates them.
"""

from __future__ import annotations

import contextlib
import math
from typing import Any, NamedTuple, Sequence

from ..errors import Error
from ..language.commands import COMMANDS, Command
from ..language.line import DEFAULT_FILE, SHORT_OUT, Line, find_option
from ..language.options import ALL, ARGS, Group, Option
from ..language.reader import Reader

HELP = ("-h", "--help")
#: A process id is a positive 32-bit int, and an exit status is one byte.
_PID_LIMIT = 1 << 31
_STATUS_LIMIT = 256

_OWN = Group(
    "The shell program",
    (
        Option("texture", "EXPR", "What to dump: TEXTURE, as in the debugger."),
        Option(
            "out", "FILE", "Where to write; -o is short for it. It may hold {name} {hit} and so on."
        ),
        Option("pid", "PID", "Attach to a running process, and leave it running."),
        Option("core", "FILE", "Read PROGRAM's core file. Give the host's and the GPU's."),
        Option("debugger", "PROGRAM", "gdb, cuda-gdb, or the path of either."),
        Option("no-record", "", "Leave the recorder out of the program."),
        Option("verbose", "", "Show the debugger's own output on standard error."),
    ),
)
_CHECK = Group(
    "check",
    (
        Option("report", "FILE", "Write the findings as JSON. It may hold {pid} and {rank}."),
        Option(
            "error-exitcode", "N", "Exit with N after an error, a warning or an incomplete check."
        ),
        Option(
            "suppress", "ID", "Leave out the findings of this id. It may be repeated, or be a list."
        ),
        Option("allow-no-cuda", "", "Let a run pass in which no process uses CUDA."),
        Option("no-observe", "", "Run only the program's own code. trace takes this too."),
    ),
)
_TRACE = Group(
    "trace (with --out FOLDER, --kernel NAME, --skip N and --limit N)",
    (
        Option("against", "FOLDER", "Name the first launch that differs from that trace's."),
        Option("tolerance", "T", "With --against: the largest difference that counts as equal."),
        Option("rtol", "R", "Adds R times the other run's magnitude to the tolerance."),
        Option("room", "MIB", "Keep at most so many MiB of texels, in place of 1024."),
    ),
)
#: `trace` also takes these options of a dump, and of `check`.
_ALSO_FOR_TRACE = (
    "out",
    "skip",
    "limit",
    "debugger",
    "verbose",
    "no-record",
    "no-observe",
    "kernel",
    "if",
    "timeout",
)
#: Each of these options says what to dump.
_WHAT = {"texture", ALL.name, ARGS.name}
#: Each form of the command has one of these options, for which -o is short.
_OUTPUTS = ("out", "report")
_TRACE_FOLDER, _TRACE_LAUNCHES, _TRACE_MIB = "texdump-trace", 200, 1024
_COUNT_LIMIT = 1 << 31
COMMAND = Command(
    "texdump",
    """\
gdb|cuda-gdb [--no-record] [ARGS...]    (a debugger with the commands loaded)
       texdump setup                    (load them in every debugger)
       texdump doctor                   (try a dump, and name what is missing)
       texdump check [OPTIONS] [--] PROGRAM [ARGS...]    (find mistakes with textures)
       texdump trace [OPTIONS] [--] PROGRAM [ARGS...]    (keep each launch's pictures)
       texdump --break LOCATION WHAT [OPTIONS] [--] PROGRAM [ARGS...]
       texdump --kernel NAME [WHAT] [OPTIONS] [--] PROGRAM [ARGS...]
       texdump --pid PID WHAT [OPTIONS]
       texdump --core HOST-CORE --core GPU-CORE WHAT [OPTIONS] [--] PROGRAM
       texdump --version""",
    "Dump CUDA textures from an unmodified program.",
    (
        "WHAT is --texture EXPR, --all or --args; --kernel alone means --args. Without --out "
        "FILE, a dump goes to {name}.png. The program keeps its arguments, input, output and exit "
        "status, except that a failed or missing dump turns status 0 into 1.",
    ),
    (_CHECK, _TRACE, _OWN, *COMMANDS["texwatch"].groups),
    (
        "texdump check --error-exitcode 1 -- ./render scene.obj",
        "texdump trace --out bad --against good -- ./render scene.obj",
        "texdump --break render.cu:80 --texture albedo --out albedo.png -- ./render",
        "texdump --kernel 'blur*' --args --after --out blur.html -- ./render",
        "texdump --pid 4242 --all --out textures.html",
        "texdump --core core.1234 --core gpu.core --all --out '{name}.npy' -- ./render",
    ),
)


class HelpWanted(Exception):
    """One of texdump's own arguments asks for the help."""


class Order(NamedTuple):
    """What a debugger is asked to do: a dump, or the check of one process."""

    #: The expression to dump, or None for --all or --args.
    texture: str | None
    file: str
    #: The options for texdump or texwatch, as text by name.
    options: dict[str, str]
    program: list[str]
    pid: int | None
    debugger: str | None
    verbose: bool = False
    #: The host's core file, and then the GPU's if it is given.
    cores: Sequence[str] = ()
    #: The ids of the findings to leave out, if the debugger is to check a process. None for a dump.
    suppressed: Sequence[str] | None = None
    record: bool = False
    #: For `texdump trace`, these are the fields of a TraceJob.
    trace: Sequence[Any] | None = None
    #: Whether a check observes launches.
    observes: bool = False


class Check(NamedTuple):
    """The arguments of `texdump check`."""

    program: list[str]
    report: str | None
    error_status: int
    suppressed: list[str]
    debugger: str | None
    verbose: bool
    allows_no_cuda: bool
    observes: bool


class Trace(NamedTuple):
    """The arguments of `texdump trace`."""

    program: list[str]
    folder: str
    #: The options for its watch, as text by name.
    options: dict[str, str]
    skip: int
    limit: int
    #: The most bytes of texels.
    room: int
    against: str | None
    tolerance: float
    relative: float
    debugger: str | None
    verbose: bool
    record: bool
    observes: bool


def _split(
    words: Sequence[str], options: Sequence[Option], owner: str, needs_dashes: bool = False
) -> tuple[dict[str, str], list[str], list[str]]:
    """Returns the options by name, the values of --core or --suppress, and the program's words.

    Those two options may be repeated, and no form of the command takes both.
    """
    given: dict[str, str] = {}
    repeated: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word == "--":
            break
        if word in HELP:
            raise HelpWanted
        if word == SHORT_OUT:
            word = next(f"--{each.name}" for each in options if each.name in _OUTPUTS)
        if not word.startswith("-") and not needs_dashes:
            return given, repeated, [word, *rest]
        if not word.startswith("--"):
            raise Error(f"'{word}' is not an option; put the program after --, or see --help")
        name, attached, value = word[2:].partition("=")
        option = find_option(name, options, owner)
        if option.form and not attached and rest and not rest[0].startswith("--"):
            value = rest.pop(0)
        if option.form and not value:
            raise Error(f"--{name} needs a value: {option.usage}")
        if attached and not option.form:
            raise Error(f"--{name} takes no value, but '{value}' follows it")
        if name in ("core", "suppress"):
            repeated.append(value)
            continue
        if name in given:
            raise Error(f"--{name} is given twice; keep one")
        given[name] = value
    return given, repeated, rest


def _problem(given: dict[str, str], cores: Sequence[str], program: Sequence[str]) -> str:
    """Returns the message of the first rule that the arguments break, or an empty string."""
    pid = given.get("pid")
    what, where = given.keys() & _WHAT, given.keys() & {"break", "kernel"}
    rules = (
        (len(what) != 1, "give one of --texture EXPR, --all and --args"),
        (len(where) > 1, "give --break or --kernel, not both"),
        (cores and (pid or where), "--core goes with neither --pid nor --break nor --kernel"),
        (cores and not program, "--core needs -- PROGRAM, the program that crashed"),
        (bool(program) == bool(pid), "give one of -- PROGRAM ARGS... and --pid PID"),
        (program and not cores and not where, "--break LOCATION or --kernel NAME is missing"),
        (
            pid and not (pid.isdecimal() and 0 < int(pid) < _PID_LIMIT),
            f"--pid {pid} is no process id",
        ),
        (not where and given.keys() & {"if", "limit"}, "--if and --limit need --break or --kernel"),
        (not where and "skip" in given, "--skip needs --break or --kernel"),
        ("after" in given and "kernel" not in given, "--after goes with --kernel"),
    )
    return next((message for broken, message in rules if broken), "")


def parse(words: Sequence[str]) -> Order:
    if not words[0].startswith("-") or words[0] in ("--check", "--trace"):
        raise Error(
            f"'{words[0]}' is no command; start with texdump check, trace or gdb, or see --help. "
            "`texdump TEXTURE FILE` is typed at the debugger's prompt"
        )
    options = COMMAND.options[len(_CHECK.options) + len(_TRACE.options) :]
    # Before a --, a stray word is more likely the rest of an expression than the program.
    given, cores, program = _split(words, options, "texdump", needs_dashes="--" in words)
    if "kernel" in given and not given.keys() & _WHAT:
        given[ARGS.name] = ""
    problem = _problem(given, cores, program)
    if problem:
        raise Error(f"{problem}; see texdump --help")
    own = {option.name: given.pop(option.name) for option in _OWN.options if option.name in given}
    return Order(
        texture=own.get("texture"),
        file=own.get("out", DEFAULT_FILE),
        options=given,
        program=program,
        pid=int(own["pid"]) if "pid" in own else None,
        debugger=own.get("debugger"),
        verbose="verbose" in own,
        cores=cores,
        record="no-record" not in own,
    )


def parse_check(words: Sequence[str]) -> Check:
    shared = (each for each in _OWN.options if each.name in ("debugger", "verbose"))
    given, suppressed, program = _split(words, (*_CHECK.options, *shared), "texdump check")
    status = given.get("error-exitcode")
    if not program:
        raise Error("PROGRAM is missing; see texdump --help")
    if status and not (status.isdecimal() and 0 < int(status) < _STATUS_LIMIT):
        raise Error(f"--error-exitcode {status} is no status; give one from 1 to 255")
    return Check(
        program,
        given.get("report"),
        int(status or 0),
        [each for ids in suppressed for each in ids.replace(",", " ").split()],
        given.get("debugger"),
        "verbose" in given,
        "allow-no-cuda" in given,
        "no-observe" not in given,
    )


def _count(given: dict[str, str], name: str, default: int, least: int) -> int:
    text = given.get(name, str(default))
    if not (text.isascii() and text.isdecimal() and least <= float(text) < _COUNT_LIMIT):
        raise Error(f"--{name} {text} is no whole number from {least} to {_COUNT_LIMIT - 1}")
    return int(text)


def _tolerance(given: dict[str, str], name: str) -> float:
    if name in given and "against" not in given:
        raise Error(f"--{name} goes with --against")
    with contextlib.suppress(ValueError):
        if 0 <= float(given.get(name, 0)) < math.inf:
            return float(given.get(name, 0))
    raise Error(f"--{name} {given[name]} is no number of 0 or more")


def _plain_number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise Error("give a number") from None


def parse_trace(words: Sequence[str]) -> Trace:
    shared = (
        each._replace(form="FOLDER") if each.name == "out" else each
        for each in COMMAND.options
        if each.name in _ALSO_FOR_TRACE
    )
    given, _, program = _split(words, (*_TRACE.options, *shared), "texdump trace")
    if not program:
        raise Error("PROGRAM is missing; see texdump --help")
    # The debugger would find this fault only after an earlier trace had been replaced.
    Line(None, "", given).value("timeout", Reader(_plain_number).seconds)
    passed_on: dict[str, str] = {
        name: given[name] for name in ("kernel", "if", "timeout") if name in given
    }
    return Trace(
        program,
        given.get("out", _TRACE_FOLDER),
        {"kernel": "*", "args": "", "after": "", **passed_on},
        _count(given, "skip", 0, 0),
        _count(given, "limit", _TRACE_LAUNCHES, 1),
        _count(given, "room", _TRACE_MIB, 1) << 20,
        given.get("against"),
        _tolerance(given, "tolerance"),
        _tolerance(given, "rtol"),
        given.get("debugger"),
        "verbose" in given,
        "no-record" not in given,
        "no-observe" not in given,
    )
