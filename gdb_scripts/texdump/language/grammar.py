"""Splits a command line into its words, options and lists. It knows no option and no debugger."""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

from ..errors import Error

#: A token is a quoted string, an escaped character, white space, a run of ordinary characters, or
#: else one character, such as a bracket, a comma or a quote that is never closed.
_TOKEN = re.compile(
    r""" "(?:\\.|[^"\\])*" | '(?:\\.|[^'\\])*' | \\. | \s+ | [^\s"'\\,()[\]{}]+ | . """, re.S | re.X
)
_OPTION = re.compile(r"--([A-Za-z][\w-]*)(=|\s|$)")
_ESCAPE = re.compile(r"""\\([\s"'\\()[\]{}])""")
#: A word that starts with # begins a comment, unless it is a file's name, such as #1.png.
_COMMENT = re.compile(r"#(?!\S*\.[A-Za-z])")
#: The start of a file's name or of an operand. A lone operator is neither, and nor is `*2` or `/2`.
_STARTS_NAME = re.compile(r"""[\w$"'({~#]|\.|/.*\.[A-Za-z]|[*&]+[A-Za-z_$(*]""")
_ENDS_OPERAND = re.compile(r"""[\w$"')\]}]$""")
_LIST_IN_PARENTHESES = re.compile(r"""\([^()[\]{}"']*,[^()[\]{}"']*\)""")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


class TypedOption(NamedTuple):
    """An option as it was typed."""

    name: str
    text: str
    #: Whether it was written as `--name=text`.
    attached: bool = False


def _top_level(text: str, lenient: bool = False) -> Iterator[re.Match[str]]:
    """Yields the tokens that lie outside all brackets. A quoted string is one token.

    A quote or bracket that is still open at the end is an error, unless `lenient` is set, as it is
    for completing an unfinished line.
    """
    expected: list[str] = []
    for match in _TOKEN.finditer(text):
        token = match.group()
        if token in ('"', "'"):
            expected.append(token)
            break
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif not expected:
            yield match
        elif token == expected[-1]:
            expected.pop()
    if expected and not lenient:
        raise Error(f"a closing {expected[-1]} is missing; quote a file name that holds one")


def word_starts(text: str, lenient: bool = False) -> list[int]:
    """Returns where each word begins. White space inside quotes and brackets ends no word."""
    gaps = [match.end() for match in _top_level(text, lenient) if match.group().isspace()]
    return gaps if text[:1].isspace() else [0, *gaps]


def without_comment(text: str) -> str:
    """Drops a comment from the end of a line. gdb leaves that to each command."""
    starts = word_starts(text, lenient=True)
    return text[: next((start for start in starts if _COMMENT.match(text, start)), None)]


def split_options(text: str, lenient: bool = False) -> tuple[str, list[TypedOption]]:
    """Returns the text before the first option, and the options.

    An option's text runs up to the next option, so an expression in it may hold spaces.
    """
    matches = [_OPTION.match(text, start) for start in word_starts(text, lenient)]
    found = [match for match in matches if match]
    starts = [match.start() for match in found] + [len(text)]
    options = [
        TypedOption(match[1], text[match.end() : end].strip(), match[2] == "=")
        for match, end in zip(found, starts[1:])
    ]
    return text[: starts[0]].strip(), options


def split_last_word(text: str) -> tuple[str, str]:
    text = text.strip()
    start = word_starts(text)[-1]
    return text[:start].strip(), text[start:]


def _words(text: str) -> list[tuple[int, str]]:
    """Returns each word with its start."""
    starts = word_starts(text)
    pairs = zip(starts, [*starts[1:], len(text)])
    return [(start, text[start:end].rstrip()) for start, end in pairs if start < end]


def take_short_option(text: str, option: str) -> tuple[str, str]:
    """Takes an option such as -o out of a line, with the file's name that follows it.

    It returns the rest of the line, and that name or an empty string. Where an operator or nothing
    follows, the option is a minus sign and a variable, and it stays.
    """
    words = _words(text)
    for (start, word), (value_start, value) in zip(words, words[1:]):
        if word == option and _STARTS_NAME.match(value) and value[0] not in "*&":
            return text[:start] + text[value_start + len(value) :], value
    return text, ""


def split_operands(text: str) -> list[str]:
    """Splits expressions that stand side by side, with no operator between them.

    A word in parentheses is taken for a cast, unless that would leave only one expression.
    """
    words = _words(text)
    gaps = [
        (start, before)
        for (_, before), (start, word) in zip(words, words[1:])
        if _ENDS_OPERAND.search(before) and _STARTS_NAME.match(word)
    ]
    sure = [start for start, before in gaps if (before[0], before[-1]) != ("(", ")")]
    starts = sure or [start for start, _ in gaps]
    return [text[a:b].strip() for a, b in zip([0, *starts], [*starts, len(text)])]


def split_list(text: str) -> list[str]:
    """Splits a list at its commas. The whole may be in parentheses, as texdump prints a place."""
    if _LIST_IN_PARENTHESES.fullmatch(text):
        text = text[1:-1]
    commas = [match.start() for match in _top_level(text) if match.group() == ","]
    return [text[a + 1 : b].strip() for a, b in zip([-1, *commas], [*commas, len(text)])]


def unquote(word: str) -> str:
    """Drops the quotes, and a backslash before a space, quote, bracket or backslash."""
    tokens = _TOKEN.findall(word)
    bare = (token[1:-1] if len(token) > 1 and token[0] in "\"'" else token for token in tokens)
    return "".join(_ESCAPE.sub(r"\1", token) for token in bare)


def quote(text: str) -> str:
    """Returns a word that `unquote` turns back into `text`."""
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
