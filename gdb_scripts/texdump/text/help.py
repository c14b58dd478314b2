"""Makes a command's help text from its row in the table of commands."""

from __future__ import annotations

from ..language.commands import Command
from ..language.options import Option

_WIDTH = 80
_OPTION_HELP_COLUMN = 26


def _wrap(text: str, first: str = "") -> list[str]:
    """Breaks text into lines, with `first` before the first and as much space before the rest.

    This runs while texdump loads, where textwrap would take a third of the time.
    """
    words = text.split()
    lines = [first + words[0]]
    for word in words[1:]:
        if len(lines[-1]) + 1 + len(word) > _WIDTH:
            lines.append(" " * len(first) + word)
        else:
            lines[-1] += " " + word
    return lines


def _option_lines(option: Option) -> list[str]:
    return _wrap(option.help, f"  {option.usage} ".ljust(_OPTION_HELP_COLUMN))


def help_text(command: Command) -> str:
    lines = [command.summary, f"Usage: {command.usage}"]
    for paragraph in command.paragraphs:
        lines += ["", *_wrap(paragraph)]
    for group in command.groups:
        lines += ["", f"{group.title}:"]
        for option in group.options:
            lines += _option_lines(option)
    lines += ["", "Examples:", *(f"  {example}" for example in command.examples)]
    return "\n".join(lines)
