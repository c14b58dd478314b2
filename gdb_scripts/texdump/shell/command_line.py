"""The shell program's arguments and help. Options that it passes on come from the commands."""

from __future__ import annotations

from typing import NamedTuple, Sequence

from ..errors import Error
from ..language.commands import COMMANDS, Command
from ..language.line import find_option
from ..language.options import ALL, Group, Option

_OWN = Group(
    "The shell program",
    (
        Option("texture", "EXPR", "What to dump: TEXTURE, as in the debugger."),
        Option("out", "FILE", "Where to write. It may hold {name} {hit} {pid} {rank} and so on."),
        Option("pid", "PID", "Attach to a running process, and leave it running."),
        Option("core", "FILE", "Read PROGRAM's core file. Give the host's and the GPU's."),
        Option("debugger", "PROGRAM", "gdb, cuda-gdb, or the path of either."),
        Option("verbose", "", "Show the debugger's own output on standard error."),
    ),
)
COMMAND = Command(
    "texdump",
    """\
gdb|cuda-gdb [ARGS...]   (a debugger with the commands loaded)
       texdump setup                    (load them in every debugger)
       texdump doctor                   (try a dump, and name what is missing)
       texdump --break LOCATION WHAT --out FILE [OPTIONS] -- PROGRAM [ARGS...]
       texdump --pid PID WHAT --out FILE
       texdump --core HOST-CORE --core GPU-CORE WHAT --out FILE -- PROGRAM""",
    "Dump CUDA textures from an unmodified program.",
    (
        "WHAT is --texture EXPR or --all. The program keeps its arguments, input, output and "
        "exit status, except that a failed or missing dump turns status 0 into 1.",
    ),
    (_OWN, *COMMANDS["texwatch"].groups),
    (
        "texdump --break render.cu:80 --texture albedo --out albedo.png -- ./render",
        "texdump --pid 4242 --all --out textures.html",
        "texdump --core core.1234 --core gpu.core --all --out '{name}.npy' -- ./render",
    ),
)


class Order(NamedTuple):
    """What the shell program is to do."""

    #: None for --all.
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


def _split(words: Sequence[str]) -> tuple[dict[str, str], list[str], list[str]]:
    """The options, the core files, and the program with its arguments."""
    given: dict[str, str] = {}
    cores = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word == "--":
            break
        if not word.startswith("--"):
            raise Error(f"'{word}' is not an option; put the program after --, or see --help")
        name, attached, value = word[2:].partition("=")
        option = find_option(name, COMMAND.options, "texdump")
        if option.form and not attached and rest and not rest[0].startswith("--"):
            value = rest.pop(0)
        if option.form and not value:
            raise Error(f"--{name} needs a value: {option.usage}")
        if attached and not option.form:
            raise Error(f"--{name} takes no value, but '{value}' follows it")
        if name == "core":
            cores.append(value)
            continue
        if name in given:
            raise Error(f"--{name} is given twice; keep one")
        given[name] = value
    return given, cores, rest


def _problem(given: dict[str, str], cores: Sequence[str], program: Sequence[str]) -> str:
    pid = given.get("pid")
    rules = (
        (("texture" in given) == (ALL.name in given), "give one of --texture EXPR and --all"),
        ("out" not in given, "--out FILE is missing"),
        (cores and (pid or "break" in given), "--core goes with neither --pid nor --break"),
        (cores and not program, "--core needs -- PROGRAM, the program that crashed"),
        (bool(program) == bool(pid), "give one of -- PROGRAM ARGS... and --pid PID"),
        (program and not cores and "break" not in given, "--break LOCATION is missing"),
        (pid and not (pid.isdecimal() and 0 < int(pid) < 1 << 31), f"--pid {pid} is no process id"),
        ("break" not in given and given.keys() & {"if", "limit"}, "--if and --limit need --break"),
    )
    return next((message for broken, message in rules if broken), "")


def parse(words: Sequence[str]) -> Order:
    given, cores, program = _split(words)
    problem = _problem(given, cores, program)
    if problem:
        raise Error(f"{problem}; see texdump --help")
    own = {option.name: given.pop(option.name) for option in _OWN.options if option.name in given}
    return Order(
        texture=own.get("texture"),
        file=own["out"],
        options=given,
        program=program,
        pid=int(own["pid"]) if "pid" in own else None,
        debugger=own.get("debugger"),
        verbose="verbose" in own,
        cores=cores,
    )
