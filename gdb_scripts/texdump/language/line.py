"""Parses a command's arguments into a `Line`, and checks them against the command's row.

Nothing is evaluated here, so a `Line` can be kept and evaluated later, as `texwatch` does at each
hit.
"""

from __future__ import annotations

import re
from typing import Callable, Mapping, NamedTuple, Sequence, TypeVar

from ..errors import Error
from . import grammar
from .commands import COMMANDS, Command
from .options import Option

DEFAULT_FILE = "{name}.png"
#: The shell program names FILE so, and users carry that over to the prompt.
_OUT = Option("out", "FILE", "Where to write.")
SHORT_OUT = "-o"
_LONGEST_LINE = 16384
#: An option is suggested for an unknown one if difflib rates them this alike, from 0 to 1.
_LEAST_SIMILARITY = 0.7
#: Users try these names for an option, since other tools have them.
_OTHER_NAMES = {
    "as": ("format", "type", "dtype"),
    "size": ("width", "height", "shape"),
    "pitch": ("stride",),
    "out": ("output", "file"),
    "report": ("json", "out", "output"),
}
#: This matches names or numbers with only spaces between them.
_MISSING_COMMA = re.compile(r"(?:[\w.]|->)+(?: +(?:[\w.]|->)+)+")
_Value = TypeVar("_Value")


class Line(NamedTuple):
    #: An expression, a handle, a gdb.Value, or None where the command names no texture.
    texture: object
    #: The FILE pattern, without its quotes.
    file: str
    #: The text of each option that was given, by name; empty for a flag.
    options: Mapping[str, str]
    #: The option that was filled in from a short form which may have a second meaning, if any. Only
    #: the program's variables can tell, so it is checked when the line is evaluated.
    doubtful: str = ""

    def has(self, name: str) -> bool:
        return name in self.options

    def value(self, name: str, read: Callable[[str], _Value]) -> _Value | None:
        """Converts an option's text with `read`, or returns None if the option was not given."""
        try:
            return read(self.options[name]) if name in self.options else None
        except Error as error:
            text = self.options[name]
            is_spaced = "syntax error" in str(error) and _MISSING_COMMA.fullmatch(text)
            reason = "put a comma between numbers" if is_spaced else error
            raise Error(f"--{name} {text}: {reason}") from None


def find_option(name: str, options: Sequence[Option], owner: str) -> Option:
    """Looks an option up by name. `owner` is the command to name in the error."""
    for option in options:
        if option.name == name:
            return option
    if name == "help" and owner in COMMANDS:
        raise Error(f"type `help {owner}` for its options")
    for option in options:
        if name in _OTHER_NAMES.get(option.name, ()):
            raise Error(f"{owner} has no option --{name}; did you mean {option.usage}?")
    import difflib

    names = [option.name for option in options]
    close = difflib.get_close_matches(name, names, 1, _LEAST_SIMILARITY)
    hint = f"did you mean --{close[0]}?" if close else "it takes --" + ", --".join(names)
    raise Error(f"{owner} has no option --{name}; {hint}")


def parse_options(text: str, options: Sequence[Option], owner: str) -> tuple[str, dict[str, str]]:
    """Returns the words that belong to no option, and the text of each option by name."""
    if len(text) > _LONGEST_LINE:
        raise Error(f"{owner} takes at most {_LONGEST_LINE} characters of arguments")
    text, out = grammar.take_short_option(text, SHORT_OUT)
    head, typed = grammar.split_options(text)
    if out and not any(option.name == _OUT.name for option in options):
        raise Error(f"{owner} writes no file, so it has no {SHORT_OUT}; texdump writes one")
    if out:
        typed.append(grammar.TypedOption(_OUT.name, out))
    found: dict[str, str] = {}
    for name, value, attached in typed:
        option = find_option(name, options, owner)
        if name in found:
            raise Error(f"--{name} is given twice; keep one")
        if option.form and not value:
            raise Error(f"--{name} needs a value: {option.usage}")
        if not option.form and (attached or (value and head)):
            raise Error(f"--{name} takes no value, but '{value}' follows it")
        # A flag takes no value, so the words after it are the command's own, as in `--all FILE`.
        if not option.form and value:
            head, value = value, ""
        found[name] = value
    return head, found


def parse(command: Command, text: str) -> Line:
    """Checks a command line without evaluating anything."""
    known = (*command.options, _OUT) if command.takes_file else command.options
    text = "--help" if text.strip() == "-h" else grammar.without_comment(text)
    texture, options = parse_options(text, known, command.name)
    file = doubtful = ""
    name = command.second_operand
    if name and not options.keys() & {name, *command.needs_one_of}:
        texture, second = _operands(command, texture)
        if second:
            options[name], doubtful = second, name
    if command.takes_file and _OUT.name in options:
        file = grammar.unquote(options.pop(_OUT.name))
        follows_texture = texture and re.search(rf"{re.escape(texture)}\s+{SHORT_OUT}\s", text)
        doubtful = _OUT.name if follows_texture else ""
    elif command.takes_file:
        texture, word = grammar.split_last_word(texture)
        file = grammar.unquote(word)
        if "." not in file and len(texture.split()) == 1 and _is_file_name(texture):
            raise Error(f"TEXTURE comes before FILE; write `{command.name} {word} {texture}`")
        if options.keys() & {"all", "args"}:
            file = file if word else DEFAULT_FILE
        elif word and not (texture or _is_file_name(file)):
            texture, file = word, DEFAULT_FILE
    line = Line(texture or None, file, options, doubtful)
    problem = _problem(command, line)
    if problem:
        raise Error(f"{problem}; {_usage(command)}")
    return line


def _operands(command: Command, text: str) -> tuple[str, str]:
    """Returns TEXTURE, and the command's second operand or an empty string.

    Where that operand may be left out, only a list is taken for it. No TEXTURE holds a list, but
    one may look like two operands, as `a *b` does.
    """
    texture, *others = grammar.split_operands(text)
    if not others:
        return text, ""
    is_list = len(grammar.split_list(others[-1])) > 1 or sum(map(str.isdecimal, others)) > 1
    if not (command.needs_one_of or is_list):
        return text, ""
    if len(others) > 1:
        option = command.second_operand
        raise Error(f"write --{option} before what follows TEXTURE; {_usage(command)}")
    return texture, others[0]


def _usage(command: Command) -> str:
    return f"usage: {command.usage}"


def _is_file_name(word: str) -> bool:
    from .filetypes import extensions

    return word.lower().endswith(extensions())


def _problem(command: Command, line: Line) -> str:
    """Says what is missing from the line or conflicts in it, or returns an empty string."""
    everything = [f"--{name}" for name in ("all", "args") if line.has(name)]
    if len(everything) + bool(line.texture) > 1:
        return f"give {' or '.join([*['TEXTURE'] * bool(line.texture), *everything][:2])}, not both"
    if command.takes_file and not (line.file and (line.texture or everything)):
        return "FILE is missing" if everything else "give TEXTURE and FILE, before the options"
    if command.needs_texture and not (line.texture or everything):
        return "give TEXTURE, before the options"
    count = sum(map(line.has, command.needs_one_of))
    if command.needs_one_of and count != 1 and (line.texture or everything):
        choice = " or ".join(f"--{name}" for name in command.needs_one_of)
        return f"give {choice}, not both" if count else f"{choice} is missing"
    return ""
