"""Parses the C operators of an expression into a tree, which operators.py evaluates.

Names, numbers and types are kept as text, for gdb to read.
"""

from __future__ import annotations

import re
from typing import Callable, NamedTuple

from ...errors import Error

_TEMPLATE = r"<[\w\s:,*<>]*?>"
_TOKEN = re.compile(
    rf"""  "(?:\\.|[^"\\])*"
        | (?:static|reinterpret|const|dynamic)_cast\s*{_TEMPLATE}(?=\s*\()
        | (?:::)?(?:(?:\w+(?:{_TEMPLATE})?|'[^']*')::)+\w+
        | '(?:\\.|[^'\\])*'
        | 0[xX]\w+ | \.?\d(?:[eE][-+]|[\w.])*
        | (?:::)?[\w$]+
        | <<=? | >>=? | \+\+ | -- | -> | && | \|\| | [-+*/%&|^<>=!]= | \S
    """,
    re.VERBOSE,
)
_CHANGES = {"=", "++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_LOOSEST_FIRST = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "@", "+ -", "* / %")
_PRECEDENCE = {op: rank for rank, row in enumerate(_LOOSEST_FIRST) for op in row.split()}
_PREFIXES = ("*", "&", "-", "+", "!", "~")
_NAME = re.compile(r"[A-Za-z_]|::")
_ATOM = re.compile(r"[\w$']|::|\.\d")


class UnsupportedError(Exception):
    """The expression is one that only gdb itself can evaluate, or it is not valid at all."""


class Node(NamedTuple):
    #: This is atom, string, member, arrow, index, call, prefix, cast, sizeof, binary or choice. An
    #: atom is a name or a literal, and a choice is the operator `?:`.
    form: str
    #: The atom, member name, operator or type.
    word: str
    operands: tuple[Node, ...]
    #: The text that the node covers.
    text: str


def changing_operator(text: str) -> str | None:
    """Returns the first assignment, increment or decrement outside quotes, or None."""
    return next((token for token in _TOKEN.findall(text) if token in _CHANGES), None)


def names(text: str) -> list[str]:
    """Returns the words that may name a variable, without any `'file'::` before them."""
    tokens = _TOKEN.findall(text)
    free = (token for before, token in zip(["", *tokens], tokens) if before not in (".", "->"))
    return [name for name in (t.rpartition("'::")[2] for t in free) if _NAME.match(name)]


def parse(text: str, is_type: Callable[[str], bool]) -> Node:
    parser = _Parser(text, is_type)
    tree = parser.choice()
    parser.expect("")
    return tree


class _Parser:
    """A recursive-descent parser, with a method for each level of C's grammar."""

    def __init__(self, text: str, is_type: Callable[[str], bool]) -> None:
        self.text = text
        self.is_type = is_type
        self.tokens = list(_TOKEN.finditer(text))
        self.at = 0

    def peek(self, ahead: int = 0) -> str:
        at = self.at + ahead
        return self.tokens[at].group() if at < len(self.tokens) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    def expect(self, token: str) -> None:
        if self.peek() == ",":
            raise Error(f"a comma would make {self.text} mean only what follows it: name one thing")
        if self.take() != token:
            raise UnsupportedError

    def node(self, first: int, form: str, word: str, *operands: Node) -> Node:
        text = self.text[self.tokens[first].start() : self.tokens[self.at - 1].end()]
        return Node(form, word, operands, text)

    def choice(self) -> Node:
        first = self.at
        test = self.binary(0)
        if self.peek() != "?":
            return test
        self.take()
        then = self.choice()
        self.expect(":")
        return self.node(first, "choice", "?", test, then, self.choice())

    def binary(self, loosest: int) -> Node:
        first = self.at
        left = self.unary()
        while _PRECEDENCE.get(self.peek(), -1) >= loosest:
            operator = self.take()
            right = self.binary(_PRECEDENCE[operator] + 1)
            left = self.node(first, "binary", operator, left, right)
        return left

    def unary(self) -> Node:
        first = self.at
        if self.peek() in _PREFIXES:
            return self.node(first, "prefix", self.take(), self.unary())
        if self.peek() == "sizeof":
            self.take()
            name = self.type_in_parentheses()
            if name:
                return self.node(first, "atom", f"sizeof({name})")
            return self.node(first, "sizeof", "", self.unary())
        name = self.type_in_parentheses()
        if name:
            return self.node(first, "cast", f"({name})", self.unary())
        return self.postfix()

    def type_in_parentheses(self) -> str | None:
        if self.peek() != "(":
            return None
        depth = 0
        for at in range(self.at, len(self.tokens)):
            depth += {"(": 1, ")": -1}.get(self.tokens[at].group(), 0)
            if depth == 0:
                inside = self.text[self.tokens[self.at].end() : self.tokens[at].start()]
                if not self.is_type(inside):
                    return None
                self.at = at + 1
                return inside
        raise UnsupportedError

    def postfix(self) -> Node:
        first = self.at
        tree = self.primary()
        while self.peek() in (".", "->", "[", "("):
            token = self.take()
            if token == "[":
                index = self.choice()
                self.expect("]")
                tree = self.node(first, "index", "", tree, index)
            elif token == "(":
                tree = self.node(first, "call", "", tree, *self.arguments())
            else:
                tree = self.node(first, "member" if token == "." else "arrow", self.atom(), tree)
        return tree

    def arguments(self) -> list[Node]:
        found: list[Node] = []
        while self.peek() != ")":
            if found and self.take() != ",":
                raise UnsupportedError
            found.append(self.choice())
        self.take()
        return found

    def primary(self) -> Node:
        first = self.at
        if self.peek() == "(":
            self.take()
            inner = self.choice()
            self.expect(")")
            return inner
        if self.peek().startswith('"'):
            return self.node(first, "string", self.take())
        word = self.atom()
        if word.endswith(">"):
            return self.node(first, "cast", word, self.primary())
        return self.node(first, "atom", word)

    def atom(self) -> str:
        if not _ATOM.match(self.peek()):
            raise UnsupportedError
        return self.take()
