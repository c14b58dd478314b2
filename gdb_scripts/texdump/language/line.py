"""Parses a command's arguments into a `Line`, and checks them against the command's row.

Nothing is evaluated here, so a `Line` can be kept and evaluated later, as `texwatch` does at each
hit.
"""

from __future__ import annotations

from typing import Callable, Mapping, NamedTuple, Sequence, TypeVar

from ..errors import Error
from . import grammar
from .commands import COMMANDS, Command
from .options import Option

DEFAULT_FILE = "{name}.png"
#: The shell program names FILE so, and users carry that over to the prompt.
_OUT = Option("out", "FILE", "Where to write.")
_LONGEST_LINE = 16384
#: An option is suggested for an unknown one if difflib rates them this alike, from 0 to 1.
_LEAST_SIMILARITY = 0.7
_Value = TypeVar("_Value")


class Line(NamedTuple):
    #: An expression, a handle, a gdb.Value, or None where the command names no texture.
    texture: object
    #: The FILE pattern, without its quotes.
    file: str
    #: The text of each option that was given, by name; empty for a flag.
    options: Mapping[str, str]

    def has(self, name: str) -> bool:
        return name in self.options

    def value(self, name: str, read: Callable[[str], _Value]) -> _Value | None:
        """Converts an option's text with `read`, or returns None if the option was not given."""
        try:
            return read(self.options[name]) if name in self.options else None
        except Error as error:
            raise Error(f"--{name} {self.options[name]}: {error}") from None


def find_option(name: str, options: Sequence[Option], owner: str) -> Option:
    """Looks an option up by name. `owner` is the command to name in the error."""
    for option in options:
        if option.name == name:
            return option
    if name == "help" and owner in COMMANDS:
        raise Error(f"type `help {owner}` for its options")
    import difflib

    names = [option.name for option in options]
    close = difflib.get_close_matches(name, names, 1, _LEAST_SIMILARITY)
    hint = f"did you mean --{close[0]}?" if close else "it takes --" + ", --".join(names)
    raise Error(f"{owner} has no option --{name}; {hint}")


def parse_options(text: str, options: Sequence[Option], owner: str) -> tuple[str, dict[str, str]]:
    """Returns the words that belong to no option, and the text of each option by name."""
    if len(text) > _LONGEST_LINE:
        raise Error(f"{owner} takes at most {_LONGEST_LINE} characters of arguments")
    head, typed = grammar.split_options(text)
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
    texture, options = parse_options(grammar.without_comment(text), known, command.name)
    file = ""
    if command.takes_file and _OUT.name in options:
        file = grammar.unquote(options.pop(_OUT.name))
    elif command.takes_file:
        texture, word = grammar.split_last_word(texture)
        file = grammar.unquote(word)
        if options.keys() & {"all", "args"}:
            file = file if word else DEFAULT_FILE
        elif word and not (texture or _is_file_name(file)):
            texture, file = word, DEFAULT_FILE
    line = Line(texture or None, file, options)
    problem = _problem(command, line)
    if problem:
        raise Error(f"{problem}; usage: {command.usage}")
    return line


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
