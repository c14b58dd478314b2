"""Applies an expression's operators one at a time, so that gdb neither calls nor misreads.

gdb calls `operator[]` and its like unless `may-call-functions` is off, and a change to that setting
is announced to an IDE. It also reads a device address as a host address. So this module reads
containers and smart pointers by their layout, and gives gdb only operands that hold their true
bytes.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import NamedTuple

import gdb

from ...errors import Error
from . import containers, device_variables, members, printers, syntax, textypes
from .kinds import CLASSES, bare_name, code, in_memory, is_reference, referent, whole_object
from .memory import loaded
from .operands import apply, is_type, repeat, without_operators
from .syntax import Node, UnsupportedError

_MOST_ELEMENTS_SEARCHED = 100_000


class Span(NamedTuple):
    """A number of elements that lie side by side, as those of an array or a vector do."""

    #: An array, or a pointer to the first element.
    start: gdb.Value
    length: int

    @property
    def element_type(self) -> gdb.Type:
        return self.start.type.strip_typedefs().target()

    @property
    def pointer(self) -> gdb.Value | None:
        """The address of the first element, or None for an array that is not in memory."""
        if code(self.start) == gdb.TYPE_CODE_PTR:
            return self.start
        return self.start[0].address if in_memory(self.start) else None


class _MissingMemberError(gdb.error):
    """A row of the table in textypes.py names a member that the class lacks."""


def span_of(value: gdb.Value, name: str) -> Span | None:
    """Returns the elements of an array, or of a class that textypes.py has as a plain sequence."""
    if code(value) == gdb.TYPE_CODE_ARRAY:
        low, high = value.type.strip_typedefs().range()
        return Span(value, max(high - low + 1, 0))
    inside = Evaluator(value)
    for row in filter(textypes.is_sequence, textypes.rows_for(value.type)):
        with contextlib.suppress(_MissingMemberError):
            start = inside.read_text(row["pointer"])
            if "size" not in row:
                return span_of(start, name)
            pointer = (
                start
                if code(start) == gdb.TYPE_CODE_PTR
                else inside.pointer_and_length(row["pointer"])[0]
            )
            if pointer is not None and ("if" not in row or inside.read_text(row["if"])):
                span = Span(pointer, int(inside.read_text(row["size"])))
                if span.length < 0:
                    raise Error(f"{name} ends before it begins: stop after it has been constructed")
                return span if code(pointer) == gdb.TYPE_CODE_PTR else None
    return None


def _member_or_extent(owner: gdb.Value, name: str) -> gdb.Value:
    """Returns a member at any depth or, for $extent, the template's last numeric argument."""
    numbers = re.findall(r"[<,] ?(\d+)", bare_name(owner.type.strip_typedefs()))
    if name == "$extent" and numbers:
        return gdb.Value(int(numbers[-1]))
    found = members.nearest(owner, name)
    if found is None:
        raise _MissingMemberError(f"{bare_name(owner.type)} has no member {name}")
    return found


class Evaluator:
    """Evaluates a tree from syntax.py, with a method named after each form of node.

    If it has an `owner`, a plain name means one of that struct's members.
    """

    def __init__(self, owner: gdb.Value | None = None) -> None:
        self._owner = owner
        #: The values of names such as "$bytes".
        self.variables: dict[str, int] = {}
        #: Whether values may lie on the device. Until a pointer is followed, they are all in the
        #: host's variables, and the plugin need not be asked.
        self._may_be_on_device = owner is not None

    def value(self, node: Node) -> gdb.Value:
        """Evaluates a node. A result that has an address stays unread."""
        # To operate on a string, gdb would copy it into the program, which takes a call.
        if node.form == "string":
            raise UnsupportedError
        value: gdb.Value = getattr(self, "_" + node.form)(node)
        self._may_be_on_device |= is_reference(value.type)
        return referent(value)

    def read(self, node: Node) -> gdb.Value:
        """Evaluates a node, and gives a number or pointer its true bytes."""
        return self._read(self.value(node))

    def value_of_text(self, text: str) -> gdb.Value:
        """Does what `value` does, for an expression that is still text."""
        try:
            return self.value(syntax.parse(text, is_type))
        except UnsupportedError:
            raise Error(f"{text} is not plain C over the members, or needs a call") from None

    def read_text(self, text: str) -> gdb.Value:
        """Does what `read` does, for an expression that is still text."""
        return self._read(self.value_of_text(text))

    def pointer_and_length(self, text: str) -> tuple[gdb.Value | None, int]:
        """Returns the pointer that `text` gives, and the number of elements or 0 if unknown.

        The expression may also be a smart pointer or a sequence. Only a sequence has a length.
        """
        value = self.read_text(text)
        span = span_of(value, text)
        if span:
            return span.pointer, span.length
        return containers.pointer_of(value) if code(value) in CLASSES else value, 0

    def _read(self, value: gdb.Value) -> gdb.Value:
        return loaded(value) if self._may_be_on_device else value

    def _scalar(self, node: Node) -> gdb.Value:
        return without_operators(self.read(node))

    def _atom(self, node: Node) -> gdb.Value:
        name = node.word
        if name in self.variables:
            return gdb.Value(self.variables[name])
        if self._owner is not None and (name == "$extent" or name.isidentifier()):
            return _member_or_extent(self._owner, name)
        self._may_be_on_device |= name.startswith("$")
        return self._variable(name, gdb.parse_and_eval(name))

    def _variable(self, name: str, value: gdb.Value) -> gdb.Value:
        on_device = device_variables.real(value, name) if name[0] not in "0123456789." else None
        self._may_be_on_device |= on_device is not None
        return value if on_device is None else on_device

    def _untyped(self, node: Node) -> gdb.Value | None:
        """Returns the operand of a cast or `&`, if it is a variable with no debug information.

        gdb evaluates such a variable only together with its cast or `&`.
        """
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
        self._may_be_on_device = True
        return apply("*{}", pointer)

    def _object(self, node: Node) -> gdb.Value:
        """Returns the object on the left of `.` or `->`. As in gdb, both follow raw pointers."""
        left = node.operands[0]
        owner = self._pointee(left) if node.form == "arrow" else self.value(left)
        while code(owner) == gdb.TYPE_CODE_PTR:
            owner = self._follow(owner, left.text)
        return owner

    def _member(self, node: Node) -> gdb.Value:
        owner = self._object(node)
        found = (
            members.nearest(owner, node.word, 1)
            if self._may_be_on_device and code(owner) in CLASSES
            else None
        )
        if found is not None:
            return found
        try:
            return apply("{}." + node.word, owner)
        except gdb.error:
            return apply("{}." + node.word, whole_object(owner))

    _arrow = _member

    def _element(self, owner: gdb.Value, name: str, index: gdb.Value) -> gdb.Value:
        span = span_of(owner, name)
        if span is not None:
            if code(index) == gdb.TYPE_CODE_FLT:
                raise Error(f"the index of {name} must be an integer, not {index}")
            flexible = span.length == 0 and code(owner) == gdb.TYPE_CODE_ARRAY
            if not flexible and not 0 <= int(index) < span.length:
                raise Error(f"{name} has {span.length} elements, so there is no [{int(index)}]")
            self._may_be_on_device |= code(owner) != gdb.TYPE_CODE_ARRAY
            return span.start[int(index)]
        pointer = containers.pointer_of(owner) if code(owner) in CLASSES else self._read(owner)
        self._may_be_on_device = True
        if pointer is not None:
            return apply("{}[{}]", pointer, index)
        return self._printed_element(owner, name, str(index))

    def _printed_element(self, owner: gdb.Value, name: str, subscript: str) -> gdb.Value:
        elements = printers.elements(owner)
        if elements is None:
            raise UnsupportedError
        self._may_be_on_device = True
        for key, element in itertools.islice(elements, _MOST_ELEMENTS_SEARCHED):
            if key == subscript:
                return element
        raise Error(f"{name} has no element [{subscript}]")

    def _index(self, node: Node) -> gdb.Value:
        owner, index = node.operands
        if index.form == "string":
            return self._printed_element(self.value(owner), owner.text, index.word)
        return self._element(self.value(owner), owner.text, self.read(index))

    def _call(self, node: Node) -> gdb.Value:
        """Imitates the accessors that people write without thinking of them as calls."""
        callee, *arguments = node.operands
        if callee.form not in ("member", "arrow"):
            raise UnsupportedError
        owner, name, method = self._object(callee), callee.operands[0].text, callee.word
        if method == "at" and len(arguments) == 1:
            if arguments[0].form == "string":
                return self._printed_element(owner, name, arguments[0].word)
            return self._element(owner, name, self.read(arguments[0]))
        span = span_of(owner, name)
        result = None
        if method == "get":
            result = owner if code(owner) == gdb.TYPE_CODE_PTR else containers.pointer_of(owner)
        elif span is not None and method == "size":
            result = gdb.Value(span.length)
        elif span is not None and method == "data":
            result = span.pointer
        elif span is not None and method in ("front", "back"):
            result = self._element(
                owner, name, gdb.Value(0 if method == "front" else span.length - 1)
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
