"""Applies an expression's operators one at a time, so that gdb neither calls nor misreads.

gdb calls `operator[]` and its like unless `may-call-functions` is off, and changing that setting
is announced to an IDE. And it reads a device address as a host one. So containers and smart
pointers go by their layout, and gdb gets only operands that hold their true bytes.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import NamedTuple

import gdb

from ...errors import Error
from . import containers, members, printers, syntax, textypes, twins
from .kinds import CLASSES, bare_name, code, in_memory, is_reference, referent, whole_object
from .memory import loaded
from .operands import apply, is_type, repeat, without_operators
from .syntax import Node, UnsupportedError

_LONGEST_SEARCH = 100_000


class Run(NamedTuple):
    """Elements that lie side by side."""

    #: An array, or a pointer to the first element.
    start: gdb.Value
    length: int

    @property
    def element_type(self) -> gdb.Type:
        return self.start.type.strip_typedefs().target()

    @property
    def pointer(self) -> gdb.Value | None:
        """None for an array that is not in memory."""
        if code(self.start) == gdb.TYPE_CODE_PTR:
            return self.start
        return self.start[0].address if in_memory(self.start) else None


class _MissingError(gdb.error):
    """A row of the table names a member that the class lacks."""


def run_of(value: gdb.Value, name: str) -> Run | None:
    """The elements of an array, or of a class that the table has as a plain sequence."""
    if code(value) == gdb.TYPE_CODE_ARRAY:
        low, high = value.type.strip_typedefs().range()
        return Run(value, max(high - low + 1, 0))
    inside = Evaluator(value)
    for row in filter(textypes.is_sequence, textypes.rows_for(value.type)):
        with contextlib.suppress(_MissingError):
            start = inside.of(row["pointer"])
            if "size" not in row:
                return run_of(start, name)
            pointer = start if code(start) == gdb.TYPE_CODE_PTR else inside.start(row["pointer"])[0]
            if pointer is not None and ("if" not in row or inside.of(row["if"])):
                run = Run(pointer, int(inside.of(row["size"])))
                if run.length < 0:
                    raise Error(f"{name} ends before it begins: stop after it has been constructed")
                return run if code(pointer) == gdb.TYPE_CODE_PTR else None
    return None


def _part_of(owner: gdb.Value, name: str) -> gdb.Value:
    """A member at any depth; or for $extent, the last number among the template's arguments."""
    numbers = re.findall(r"[<,] ?(\d+)", bare_name(owner.type.strip_typedefs()))
    if name == "$extent" and numbers:
        return gdb.Value(int(numbers[-1]))
    found = members.nearest(owner, name)
    if found is None:
        raise _MissingError(f"{bare_name(owner.type)} has no member {name}")
    return found


class Evaluator:
    """Has a method for each form of node. With an `owner`, names are first its members."""

    def __init__(self, owner: gdb.Value | None = None) -> None:
        self._owner = owner
        #: The values of names such as "$bytes".
        self.variables: dict[str, int] = {}
        #: Until a pointer is followed, all is in the host's variables, and nobody need be asked.
        self._roams = owner is not None

    def value(self, node: Node) -> gdb.Value:
        """Still unread, where it has an address."""
        if node.form == "string":  # gdb copies one into the program, with a call, to operate on it
            raise UnsupportedError
        value: gdb.Value = getattr(self, "_" + node.form)(node)
        self._roams |= is_reference(value.type)
        return referent(value)

    def read(self, node: Node) -> gdb.Value:
        return self._read(self.value(node))

    def place(self, text: str) -> gdb.Value:
        try:
            return self.value(syntax.parse(text, is_type))
        except UnsupportedError:
            raise Error(f"{text} is not plain C over the members, or needs a call") from None

    def of(self, text: str) -> gdb.Value:
        return self._read(self.place(text))

    def start(self, text: str) -> tuple[gdb.Value | None, int]:
        """The pointer in a smart pointer or a sequence too, and the latter's length or 0."""
        value = self.of(text)
        run = run_of(value, text)
        if run:
            return run.pointer, run.length
        return containers.pointer_of(value) if code(value) in CLASSES else value, 0

    def _read(self, value: gdb.Value) -> gdb.Value:
        return loaded(value) if self._roams else value

    def _scalar(self, node: Node) -> gdb.Value:
        return without_operators(self.read(node))

    def _atom(self, node: Node) -> gdb.Value:
        name = node.word
        if name in self.variables:
            return gdb.Value(self.variables[name])
        if self._owner is not None and (name == "$extent" or name.isidentifier()):
            return _part_of(self._owner, name)
        self._roams |= name.startswith("$")
        return self._variable(name, gdb.parse_and_eval(name))

    def _variable(self, name: str, value: gdb.Value) -> gdb.Value:
        on_device = twins.real(value, name) if name[0] not in "0123456789." else None
        self._roams |= on_device is not None
        return value if on_device is None else on_device

    def _untyped(self, node: Node) -> gdb.Value | None:
        """Without debug information, gdb takes a variable only together with its cast or &."""
        operand = node.operands[0]
        if operand.form == "atom" and self._owner is None:
            try:
                gdb.parse_and_eval(operand.word)
            except gdb.error as error:
                if "has unknown type" in str(error):
                    return self._variable(
                        operand.word, gdb.parse_and_eval(f"*(char *)&{operand.word}")
                    )
        return None

    def _cast(self, node: Node) -> gdb.Value:
        untyped = self._untyped(node)
        if untyped is None:
            return apply(node.word + "({})", self._scalar(node.operands[0]))
        declared = gdb.parse_and_eval(node.text).type
        return apply("&{}", untyped).cast(declared.pointer()).dereference()

    def _pointee(self, node: Node) -> gdb.Value:
        return self._follow(self.value(node), node.text)

    def _follow(self, value: gdb.Value, name: str) -> gdb.Value:
        pointer = containers.pointer_of(value)
        if pointer is None:
            pointer = without_operators(self._read(value))
        elif not pointer:
            raise Error(f"{name} is empty: stop after it has been set")
        self._roams = True
        return apply("*{}", pointer)

    def _object(self, node: Node) -> gdb.Value:
        """What is on the left of `.` or `->`. As in gdb, either follows raw pointers."""
        left = node.operands[0]
        owner = self._pointee(left) if node.form == "arrow" else self.value(left)
        while code(owner) == gdb.TYPE_CODE_PTR:
            owner = self._follow(owner, left.text)
        return owner

    def _member(self, node: Node) -> gdb.Value:
        owner = self._object(node)
        found = (
            members.nearest(owner, node.word, 1) if self._roams and code(owner) in CLASSES else None
        )
        if found is not None:
            return found
        try:
            return apply("{}." + node.word, owner)
        except gdb.error:
            return apply("{}." + node.word, whole_object(owner))

    _arrow = _member

    def _element(self, owner: gdb.Value, name: str, index: gdb.Value) -> gdb.Value:
        run = run_of(owner, name)
        if run is not None:
            if code(index) == gdb.TYPE_CODE_FLT:
                raise Error(f"the index of {name} must be an integer, not {index}")
            flexible = run.length == 0 and code(owner) == gdb.TYPE_CODE_ARRAY
            if not flexible and not 0 <= int(index) < run.length:
                raise Error(f"{name} has {run.length} elements, so there is no [{int(index)}]")
            self._roams |= code(owner) != gdb.TYPE_CODE_ARRAY
            return run.start[int(index)]
        pointer = containers.pointer_of(owner) if code(owner) in CLASSES else self._read(owner)
        self._roams = True
        if pointer is not None:
            return apply("{}[{}]", pointer, index)
        return self._printed_element(owner, name, str(index))

    def _printed_element(self, owner: gdb.Value, name: str, subscript: str) -> gdb.Value:
        elements = printers.elements(owner)
        if elements is None:
            raise UnsupportedError
        self._roams = True
        for key, element in itertools.islice(elements, _LONGEST_SEARCH):
            if key == subscript:
                return element
        raise Error(f"{name} has no element [{subscript}]")

    def _index(self, node: Node) -> gdb.Value:
        owner, index = node.operands
        if index.form == "string":
            return self._printed_element(self.value(owner), owner.text, index.word)
        return self._element(self.value(owner), owner.text, self.read(index))

    def _call(self, node: Node) -> gdb.Value:
        """The accessors that people write without thinking of them as calls."""
        callee, *arguments = node.operands
        if callee.form not in ("member", "arrow"):
            raise UnsupportedError
        owner, name, method = self._object(callee), callee.operands[0].text, callee.word
        if method == "at" and len(arguments) == 1:
            if arguments[0].form == "string":
                return self._printed_element(owner, name, arguments[0].word)
            return self._element(owner, name, self.read(arguments[0]))
        run = run_of(owner, name)
        result = None
        if method == "get":
            result = owner if code(owner) == gdb.TYPE_CODE_PTR else containers.pointer_of(owner)
        elif run is not None and method == "size":
            result = gdb.Value(run.length)
        elif run is not None and method == "data":
            result = run.pointer
        elif run is not None and method in ("front", "back"):
            result = self._element(
                owner, name, gdb.Value(0 if method == "front" else run.length - 1)
            )
        if result is None or arguments:
            raise UnsupportedError
        return result

    def _prefix(self, node: Node) -> gdb.Value:
        if node.word == "*":
            return self._pointee(node.operands[0])
        if node.word != "&":
            return apply(node.word + "{}", self._scalar(node.operands[0]))
        untyped = self._untyped(node)
        value = self.value(node.operands[0]) if untyped is None else untyped
        if not in_memory(value):
            raise UnsupportedError
        return apply("&{}", value)

    def _sizeof(self, node: Node) -> gdb.Value:
        return gdb.Value(self.value(node.operands[0]).type.sizeof)

    def _choice(self, node: Node) -> gdb.Value:
        return self.value(node.operands[1 if self._scalar(node.operands[0]) else 2])

    def _binary(self, node: Node) -> gdb.Value:
        left, right = node.operands
        if node.word == "@":
            return repeat(self.value(left), int(self._scalar(right)))
        if node.word == "&&":
            return gdb.Value(bool(self._scalar(left)) and bool(self._scalar(right)))
        if node.word == "||":
            return gdb.Value(bool(self._scalar(left)) or bool(self._scalar(right)))
        return apply("{} " + node.word + " {}", self._scalar(left), self._scalar(right))
