"""A command's arguments, in two steps: `parse` reads the text, `Parsed.evaluate` the program."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Iterable, Mapping, NamedTuple, Sequence

from . import grammar, values
from .errors import Error
from .native import lib
from .options import Option
from .request import Reinterpretation, Route

if TYPE_CHECKING:
    import gdb

    from .commands.table import Command

_LONGEST_LINE = 16384


class Arguments(NamedTuple):
    """The values of a command line. An option that was not given is None or False."""

    texture: str | int | gdb.Value | None = None
    #: The pattern, without its quotes.
    file: str = ""
    #: The names of the options that were given.
    given: tuple[str, ...] = ()
    all: bool = False
    json: bool = False

    #: A number, or "all".
    level: int | str | None = None
    layer: int | None = None
    face: int | None = None
    slice: tuple[str, int] | None = None
    region: tuple[int, ...] | None = None
    channel: int | None = None

    format: str | None = None
    size: tuple[int, ...] | None = None
    pitch: int | None = None
    planar: bool = False
    kind: str | None = None

    channels: str | None = None
    range: tuple[float, float] | None = None
    #: A number, "auto" or "none".
    fill: float | str | None = None
    colormap: str | None = None
    srgb: bool = False
    flip: bool = False
    zoom: int | None = None

    sampled: bool = False
    live: bool = False
    sync: bool = False
    device: int | None = None
    context: int | None = None
    timeout: float | None = None

    #: An integer expression gives an int.
    at: tuple[float, ...] = ()
    lod: float | None = None

    with_expression: str | None = None
    with_file: str | None = None
    tolerance: float = 0.0
    out: str | None = None

    location: str | None = None
    condition: str | None = None
    limit: int | None = None

    @property
    def route(self) -> Route:
        from . import settings

        device, context = self.device, self.context
        if device is None and context is None:
            device, context = settings.device(), settings.context()
        timeout = self.timeout or settings.timeout()
        return Route(self.sampled, self.live, self.sync, device, context, timeout)

    @property
    def reinterpretation(self) -> Reinterpretation:
        wanted = Reinterpretation(self.format, self.size, self.pitch, self.planar)
        if not wanted.given:
            return wanted
        if isinstance(self.level, str):
            raise Error("--as, --size, --pitch and --planar read one level; give --level a number")
        return wanted._replace(level=self.level or 0)

    @property
    def picture_options(self) -> Any:
        """A new `td_picture_options`."""
        options = lib.td_picture_options(srgb=self.srgb, flip=self.flip, zoom=self.zoom or 0)
        options.channels = self.channels.encode() if self.channels else None
        options.colormap = self.colormap.encode() if self.colormap else None
        if self.range:
            options.has_range = True
            options.low, options.high = self.range
        if self.fill == "none":
            options.fill = lib.TD_FILL_NONE
        elif self.fill not in (None, "auto"):
            options.fill, options.fill_value = lib.TD_FILL_VALUE, self.fill
        return options


class Parsed(NamedTuple):
    """A well-formed command line whose expressions are still text."""

    texture: str | int | gdb.Value | None
    file: str
    #: Each option that was given, with its text.
    options: Mapping[Option, str]

    def text(self, name: str) -> str | None:
        """The text after `--name`: empty for a flag, and None if it was not given."""
        return next((text for option, text in self.options.items() if option.name == name), None)

    def only(self, names: Iterable[str]) -> Parsed:
        """The same with just these options, so that they can be evaluated before the others."""
        kept = set(names)
        return self._replace(options={o: t for o, t in self.options.items() if o.name in kept})

    def evaluate(self) -> Arguments:
        """Evaluates the numbers where the user stands now."""
        fields: dict[str, Any] = {}
        for option, text in self.options.items():
            read = getattr(values, option.reader)
            try:
                fields[option.field or option.name] = read(text) if option.form else True
            except Error as error:
                raise Error(f"--{option.name} {text}: {error}") from None
        given = tuple(option.name for option in self.options)
        return Arguments(self.texture, self.file, given, **fields)


def find_option(name: str, options: Sequence[Option], owner: str) -> Option:
    for option in options:
        if option.name == name:
            return option
    import difflib

    names = [option.name for option in options]
    close = difflib.get_close_matches(name, names, 1, 0.7)
    hint = f"did you mean --{close[0]}?" if close else "it takes --" + ", --".join(names)
    raise Error(f"{owner} has no option --{name}; {hint}")


def parse_options(
    text: str, options: Sequence[Option], owner: str
) -> tuple[str, dict[Option, str]]:
    """The words that belong to no option, and the text of each option."""
    if len(text) > _LONGEST_LINE:
        raise Error(f"{owner} takes at most {_LONGEST_LINE} characters of arguments")
    head, typed = grammar.split_options(text)
    found: dict[Option, str] = {}
    for name, value, attached in typed:
        option = find_option(name, options, owner)
        if option in found:
            raise Error(f"--{name} is given twice; keep one")
        if option.form and not value:
            raise Error(f"--{name} needs a value: {option.usage}")
        if not option.form and (attached or (value and head)):
            raise Error(f"--{name} takes no value, but '{value}' follows it")
        if not option.form and value:
            head, value = value, ""
        found[option] = value
    return head, found


def parse(command: Command, text: str) -> Parsed:
    """Checks a command line without evaluating anything."""
    texture, options = parse_options(text, command.options, command.name)
    file = ""
    if command.takes_file:
        texture, word = grammar.split_last_word(texture)
        file = grammar.unquote(word)
    parsed = Parsed(texture or None, file, options)
    problem = _problem(command, parsed)
    if problem:
        raise Error(f"{problem}; usage: {command.usage}")
    return parsed


def _problem(command: Command, parsed: Parsed) -> str:
    everything = parsed.text("all") is not None
    if everything and parsed.texture:
        return "give TEXTURE or --all, not both"
    if command.takes_file and not (parsed.file and (parsed.texture or everything)):
        return "FILE is missing" if everything else "give TEXTURE and FILE, before the options"
    if command.needs_texture and not (parsed.texture or everything):
        return "give TEXTURE, before the options"
    count = sum(parsed.text(name) is not None for name in command.needs_one_of)
    if command.needs_one_of and count != 1:
        choice = " or ".join(f"--{name}" for name in command.needs_one_of)
        return f"give {choice}, not both" if count else f"{choice} is missing"
    return ""
