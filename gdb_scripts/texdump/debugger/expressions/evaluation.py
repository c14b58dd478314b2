"""Evaluates an expression without running the program.

gdb calls `operator[]` and its like unless `may-call-functions` is off, and changing that setting
is announced to an IDE. So operators are applied here one at a time: containers and smart pointers
by their layout, scalars by gdb. Only what is left goes to gdb whole, with calls forbidden.
"""

from __future__ import annotations

import contextlib
import itertools
import re
from typing import Callable, Iterator

import gdb

from ...errors import Error
from ..overrides import overridden
from . import containers, syntax, twins
from .kinds import code, in_memory, referent, whole_object
from .syntax import Node, UnsupportedError

_NUMBER = re.compile(r"-?(?:0[xX][0-9a-fA-F]+|[1-9][0-9]*|0)")
_PATH = re.compile(r"[\w$]+(?:\.\w+)*")
_C_FAMILY = re.compile(r'[" ](c|c\+\+|asm|minimal)"')
_CLASSES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
_LONGEST_TEXT = 4096
_LONGEST_SEARCH = 100_000
#: gdb reads all of `x@n` at once, and by default refuses more bytes than this.
_LARGEST_REPEAT = 65536


def evaluate(text: str) -> gdb.Value:
    """The value of a gdb expression where the user stands."""
    text = " ".join(text.splitlines()).strip()
    if not text or len(text) > _LONGEST_TEXT:
        raise Error(f"an expression must have 1 to {_LONGEST_TEXT} characters")
    if _NUMBER.fullmatch(text):
        return _number(text)
    with explained(text):
        expanded = _expand_macros(text)
        refuse_changes(expanded)
        twins.refuse_by_name(syntax.names(expanded))
        value = referent(_evaluate(expanded))
        if code(value) not in (*_CLASSES, gdb.TYPE_CODE_ARRAY):
            require_present(value, text)
        return value


def refuse_changes(text: str) -> None:
    operator = syntax.changing_operator(text)
    if operator:
        raise Error(f"{text} would change the program: write it without '{operator}'")


def require_present(value: gdb.Value, name: str) -> None:
    if value.is_optimized_out:
        raise gdb.error(f"{name} has been optimized out")
    value.fetch_lazy()


@contextlib.contextmanager
def explained(text: str) -> Iterator[None]:
    """Turns gdb's failures over an expression into one line that says what to do."""
    try:
        yield
    except RecursionError:
        raise Error(f"{text[:40]} is nested too deeply: name a part of it") from None
    except gdb.error as error:
        reason = " ".join(str(error).split())
        if "optimized out" in reason:
            raise Error(
                f"{text} is optimised out here: stop where it is in use, build with -O0 (-G for "
                "kernels), or give a number (texinfo lists the handles)"
            ) from None
        if "may-call-functions" in reason or "not support function calls" in reason:
            raise Error(
                f"{text} needs a call into the program, which would let it run: name the variable "
                "or member that holds the value"
            ) from None
        raise Error(f"cannot evaluate {text}: {reason}") from None


def _number(text: str) -> gdb.Value:
    number = int(text, 0)
    if not -(1 << 63) <= number < 1 << 64:
        raise Error(f"{text} does not fit in 64 bits")
    return gdb.Value(number)


def _expand_macros(text: str) -> str:
    """With -g3, a plain name may stand for a call or an assignment."""
    return gdb.execute(f"macro expand {text}", to_string=True).partition(": ")[2].strip() or text


def _evaluate(text: str) -> gdb.Value:
    if _PATH.fullmatch(text):
        return gdb.parse_and_eval(text)
    if _C_FAMILY.search(gdb.execute("show language", to_string=True)):
        with contextlib.suppress(UnsupportedError):
            return _value(syntax.parse(text, _is_type))
    with overridden({"may-call-functions": "off"}):
        return gdb.parse_and_eval(text)


def _is_type(text: str) -> bool:
    try:
        gdb.parse_and_eval(f"sizeof(({text})0)")
    except gdb.error as error:
        return str(error).startswith(("Invalid cast", "Attempt to take"))
    return True


class _Operands(gdb.Function):
    """Internal to texdump: hands gdb the operands of one operator."""

    values: tuple[gdb.Value, ...] = ()

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        return self.values[int(arguments[0])]


_operands = _Operands("_texdump_operand")


def _apply(template: str, *values: gdb.Value) -> gdb.Value:
    """Has gdb apply an operator that cannot make a call, so that C's rules are gdb's own."""
    outer, _operands.values = _operands.values, values
    try:
        names = (f"$_texdump_operand({position})" for position in range(len(values)))
        return gdb.parse_and_eval(template.format(*names))
    finally:
        _operands.values = outer


def _value(node: Node) -> gdb.Value:
    if node.form == "string":  # gdb copies one into the program, with a call, to operate on it
        raise UnsupportedError
    return referent(_FORMS[node.form](node))


def _scalar(node: Node) -> gdb.Value:
    return _without_operators(_value(node))


def _without_operators(value: gdb.Value) -> gdb.Value:
    # A class may overload the operator, and gdb calls malloc for an array that is not in memory.
    if code(value) in _CLASSES or (code(value) == gdb.TYPE_CODE_ARRAY and not in_memory(value)):
        raise UnsupportedError
    return value


def _pointee(node: Node) -> gdb.Value:
    value = _value(node)
    pointer = containers.pointer_of(value)
    if pointer is None:
        pointer = _without_operators(value)
    elif not pointer:
        raise Error(f"{node.text} is empty: stop after it has been set")
    return _apply("*{}", pointer)


def _owner(node: Node) -> gdb.Value:
    """The object on the left of `.` or `->`."""
    return (_pointee if node.form == "arrow" else _value)(node.operands[0])


def _member(node: Node) -> gdb.Value:
    if _PATH.fullmatch(node.text):
        return gdb.parse_and_eval(node.text)
    owner = _owner(node)
    try:
        return _apply("{}." + node.word, owner)
    except gdb.error:
        return _apply("{}." + node.word, whole_object(owner))


def _element(owner: gdb.Value, name: str, index: gdb.Value) -> gdb.Value:
    run = containers.run_of(owner, name)
    if run is not None:
        if code(index) == gdb.TYPE_CODE_FLT:
            raise Error(f"the index of {name} must be an integer, not {index}")
        flexible = run.length == 0 and code(owner) == gdb.TYPE_CODE_ARRAY
        if not flexible and not 0 <= int(index) < run.length:
            raise Error(f"{name} has {run.length} elements, so there is no [{int(index)}]")
        return run.start[int(index)]
    if code(owner) not in _CLASSES:
        return _apply("{}[{}]", owner, index)
    pointer = containers.pointer_of(owner)
    if pointer is not None:
        return _apply("{}[{}]", pointer, index)
    return _printed_element(owner, name, str(index))


def _printed_element(owner: gdb.Value, name: str, subscript: str) -> gdb.Value:
    elements = containers.printed_elements(owner)
    if elements is None:
        raise UnsupportedError
    for key, element in itertools.islice(elements, _LONGEST_SEARCH):
        if key == subscript:
            return element
    raise Error(f"{name} has no element [{subscript}]")


def _index(node: Node) -> gdb.Value:
    owner, index = node.operands
    if index.form == "string":
        return _printed_element(_value(owner), owner.text, index.word)
    return _element(_value(owner), owner.text, _value(index))


def _method(owner: gdb.Value, name: str, method: str, arguments: list[gdb.Value]) -> gdb.Value:
    """The accessors that people write without thinking of them as calls."""
    if method == "at" and len(arguments) == 1:
        return _element(owner, name, arguments[0])
    run = containers.run_of(owner, name)
    result = None
    if method == "get":
        result = containers.pointer_of(owner)
    elif run is not None and method == "size":
        result = gdb.Value(run.length)
    elif run is not None and method == "data":
        result = run.pointer
    elif run is not None and method in ("front", "back"):
        result = _element(owner, name, gdb.Value(0 if method == "front" else run.length - 1))
    if result is None or arguments:
        raise UnsupportedError
    return result


def _call(node: Node) -> gdb.Value:
    callee, *rest = node.operands
    if callee.form not in ("member", "arrow"):
        raise UnsupportedError
    return _method(_owner(callee), callee.operands[0].text, callee.word, list(map(_value, rest)))


def _prefix(node: Node) -> gdb.Value:
    if node.word == "*":
        return _pointee(node.operands[0])
    if node.word == "&":
        value = _value(node.operands[0])
        if not in_memory(value):
            raise UnsupportedError
        return _apply("&{}", value)
    return _apply(node.word + "{}", _scalar(node.operands[0]))


def _repeat(first: gdb.Value, count: gdb.Value) -> gdb.Value:
    if int(count) * first.type.sizeof <= _LARGEST_REPEAT or not in_memory(first):
        return _apply("{}@{}", first, count)
    if int(count) * first.type.sizeof >= 1 << 48:
        raise gdb.error(f"no memory holds {count} elements")
    return _apply("&{}", first).cast(first.type.array(int(count) - 1).pointer()).dereference()


def _binary(node: Node) -> gdb.Value:
    left, right = node.operands
    if node.word == "@":
        return _repeat(_value(left), _scalar(right))
    if node.word == "&&":
        return gdb.Value(bool(_scalar(left)) and bool(_scalar(right)))
    if node.word == "||":
        return gdb.Value(bool(_scalar(left)) or bool(_scalar(right)))
    return _apply("{} " + node.word + " {}", _scalar(left), _scalar(right))


_FORMS: dict[str, Callable[[Node], gdb.Value]] = {
    "atom": lambda node: gdb.parse_and_eval(node.word),
    "member": _member,
    "arrow": _member,
    "index": _index,
    "call": _call,
    "prefix": _prefix,
    "cast": lambda node: _apply(node.word + "({})", _scalar(node.operands[0])),
    "sizeof": lambda node: gdb.Value(_value(node.operands[0]).type.sizeof),
    "binary": _binary,
    "choice": lambda node: _value(node.operands[1 if _scalar(node.operands[0]) else 2]),
}


def number(text: str) -> float:
    """An int where the expression is an integer or a pointer, so that 64 bits stay exact."""
    value = evaluate(text)
    if code(value) == gdb.TYPE_CODE_FLT:
        return float(value)
    whole = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL)
    if code(value) not in (*whole, gdb.TYPE_CODE_PTR):
        raise Error(f"'{text}' has the type {value.type}, not a number's")
    return int(value)
