"""What Tab offers on a command's line."""

from __future__ import annotations

import os
import re

from . import grammar, reader
from .commands import Command

_NAMES = {"format": reader.format_names, "colormap": reader.colormap_names}


def complete(command: Command, text: str) -> tuple[str, list[str]] | str:
    """The text being completed and its completions, or the kind of thing that gdb should offer.

    The kinds are "expression", "location" and "" (nothing).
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

    keywords = [each for each in awaited.keywords if each.startswith(word)] if awaited else []
    if keywords:
        return word, keywords
    if last and last.form:
        return _of_kind(last.completes, word)
    if given:
        return _of_kind("file" if last and last.name in ("all", "args") and not head else "", word)
    return _of_kind("file" if command.takes_file and _is_whole(head) else "expression", word)


def _is_whole(expression: str) -> bool:
    """Whether the next word is more likely FILE than the rest of TEXTURE."""
    is_cast = expression.startswith("(") and expression.endswith(("*)", "_t)"))
    return bool(expression) and expression[-1] not in "+-*/%&|^?:@.>" and not is_cast


def _of_kind(kind: str, word: str) -> tuple[str, list[str]] | str:
    if kind in _NAMES:
        return word, [name for name in _NAMES[kind]() if name.startswith(word)]
    return (word, _files(word)) if kind == "file" else kind


def _entries(path: str) -> list[str]:
    """What each name that starts as `path` does adds to it."""
    folder, start = os.path.split(path)
    try:
        with os.scandir(folder or ".") as entries:
            found = [each for each in entries if each.name.startswith(start)]
    except OSError:
        return []
    shown = (each for each in found if each.name.isprintable() and (start or each.name[0] != "."))
    return sorted(each.name[len(start) :] + "/" * each.is_dir() for each in shown)


def _files(word: str) -> list[str]:
    """gdb 13's own completer gives up on a file name that is not a Python command's first word."""
    quoted = word[:1] in ("'", '"')
    path = os.path.expanduser(word[1:] if quoted else grammar.unquote(word))
    endings = _entries(path)
    if len(endings) == 1 and endings[0].endswith("/"):
        # A sole completion would get a space after it.
        endings += [endings[0] + inner for inner in _entries(path + endings[0])]
    if not quoted:
        endings = [re.sub(r"""[\s"'\\()[\]]""", r"\\\g<0>", ending) for ending in endings]
    return [word + ending for ending in endings]
