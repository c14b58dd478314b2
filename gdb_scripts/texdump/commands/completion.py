"""What Tab offers on a command's line."""

from __future__ import annotations

from .. import grammar
from .table import Command


def complete(command: Command, text: str) -> tuple[str, list[str]] | str:
    """The text being completed and its completions, or the kind of thing that gdb should offer.

    The kinds are "expression", "file", "location" and "" (nothing).
    """
    start = grammar.word_starts(text, lenient=True)[-1]
    word = text[start:]
    head, given = grammar.split_options(text[:start], lenient=True)
    options = {option.name: option for option in command.options}
    last = options.get(given[-1].name) if given else None
    awaited = last if last and last.form and not given[-1].text else None

    if word.startswith("--") and "=" in word:
        name, word = word[2:].split("=", 1)
        last = awaited = options.get(name)
    elif word.startswith("--") or (word == "-" and not awaited):
        unused = options.keys() - {each.name for each in given}
        return word, sorted(f"--{name}" for name in unused if f"--{name}".startswith(word))

    if awaited:
        keywords = [keyword for keyword in awaited.keywords() if keyword.startswith(word)]
        if keywords:
            return word, keywords
    if last and last.form:
        return last.completes
    if given:
        return "file" if last and last.name == "all" and not head else ""
    return "file" if command.takes_file and _is_whole(head) else "expression"


def _is_whole(expression: str) -> bool:
    """Whether the next word is more likely FILE than the rest of TEXTURE."""
    is_cast = expression.startswith("(") and expression.endswith(("*)", "_t)"))
    return bool(expression) and expression[-1] not in "+-*/%&|^?:@.>" and not is_cast
