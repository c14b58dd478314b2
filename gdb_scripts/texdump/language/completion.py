"""Works out what Tab offers on a command's line, from the tables of commands and options."""

from __future__ import annotations

import os
import re

from . import grammar, reader
from .commands import Command
from .line import SHORT_OUT

_NAME_LISTS = {"format": reader.format_names, "colormap": reader.colormap_names}


def complete(command: Command, text: str) -> tuple[str, list[str]] | str:
    """Completes the last word of `text`.

    It returns that word and its completions, or else the kind of thing that gdb should offer
    itself: "expression", "location", or "" for nothing.
    """
    start = grammar.word_starts(text, lenient=True)[-1]
    word = text[start:]
    head, given = grammar.split_options(text[:start], lenient=True)
    options = {option.name: option for option in command.options}
    last = options.get(given[-1].name) if given else None
    # `awaited` is the option whose value begins with this word, if there is one.
    awaited = last if last and last.form and not given[-1].text else None

    if text[:start].split()[-1:] == [SHORT_OUT]:
        return _of_kind("file", word)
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
    if command.second_operand == "with" and head and word.startswith(("./", "../", "/", "~")):
        return _of_kind("file", word)
    if given:
        return _of_kind("file" if last and last.name in ("all", "args") and not head else "", word)
    return _of_kind(
        "file" if command.takes_file and _is_complete_expression(head) else "expression", word
    )


def _is_complete_expression(expression: str) -> bool:
    """Whether TEXTURE looks finished, so that the next word is more likely FILE."""
    is_cast = expression.startswith("(") and expression.endswith(("*)", "_t)"))
    return bool(expression) and expression[-1] not in "+-*/%&|^?:@.>" and not is_cast


def _of_kind(kind: str, word: str) -> tuple[str, list[str]] | str:
    if kind in _NAME_LISTS:
        return word, [name for name in _NAME_LISTS[kind]() if name.startswith(word)]
    return (word, _files(word)) if kind == "file" else kind


def _path_endings(path: str) -> list[str]:
    """Returns the rest of each file name that starts with `path`, with a slash after a folder."""
    folder, start = os.path.split(path)
    try:
        with os.scandir(folder or ".") as entries:
            found = [each for each in entries if each.name.startswith(start)]
    except OSError:
        return []
    shown = (each for each in found if each.name.isprintable() and (start or each.name[0] != "."))
    return sorted(each.name[len(start) :] + "/" * each.is_dir() for each in shown)


def _files(word: str) -> list[str]:
    """Completes a file name.

    gdb 13's own completer gives up on one that is not a Python command's first word.
    """
    quoted = word[:1] in ("'", '"')
    path = os.path.expanduser(word[1:] if quoted else grammar.unquote(word))
    endings = _path_endings(path)
    if len(endings) == 1 and endings[0].endswith("/"):
        # gdb would put a space after a sole completion, so the folder's entries are offered too.
        endings += [endings[0] + inner for inner in _path_endings(path + endings[0])]
    if not quoted:
        endings = [re.sub(r"""[\s"'\\()[\]]""", r"\\\g<0>", ending) for ending in endings]
    return [word + ending for ending in endings]
