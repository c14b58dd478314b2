"""Evaluates an expression without running the program.

Plain C goes through operators.py, which can read device memory. Any other expression is handed to
gdb whole, with calls forbidden, after a check that it would not need the GPU's memory.
"""

from __future__ import annotations

import contextlib
import re
from typing import Iterator

import gdb

from ...errors import Error
from ..overrides import overridden
from ..session import any_session
from ..target.cuda_gdb import on_device
from . import device_variables, syntax
from .kinds import AGGREGATES, code, data_members, referent
from .memory import loaded, space_of
from .operands import is_type
from .operators import Evaluator
from .syntax import UnsupportedError

_NUMBER = re.compile(r"-?(?:0[xX][0-9a-fA-F]+|[1-9][0-9]*|0)")
_NAME = re.compile(r"[\w$]+")
#: A path is a variable followed by members and subscripts, such as `a.b[i]->c`. Each is a step.
_PATH_STEP = re.compile(r"(?:\.|->)\w+|\[[\w$]+\]|^[\w$]+")
_PATH = re.compile(r"[\w$]+(?:(?:\.|->)\w+|\[[\w$]+\])*")
#: This matches the output of `show language` where expressions have C's syntax.
_C_FAMILY = re.compile(r'[" ](c|c\+\+|asm|minimal)"')
_LONGEST_TEXT = 4096
#: How much of an expression the error for too deep a nesting quotes.
_QUOTED_CHARACTERS = 40
#: The most numbers that one value may hold, as a float4 does.
_MOST_COMPONENTS = 4


def evaluate(text: str) -> gdb.Value:
    """Returns the value of a gdb expression in the selected frame."""
    text = " ".join(text.splitlines()).strip()
    if not text or len(text) > _LONGEST_TEXT:
        raise Error(f"an expression must have 1 to {_LONGEST_TEXT} characters")
    if _NUMBER.fullmatch(text):
        return _number(text)
    with explained(text):
        expanded = _expand_macros(text)
        refuse_changes(expanded)
        value = _evaluate(expanded)
        if code(value) not in AGGREGATES:
            require_present(value, text)
        return value


def corrected(value: gdb.Value) -> gdb.Value:
    """Corrects a value that gdb has evaluated: one that lies on the device gets its real bytes."""
    value = referent(value)
    real = device_variables.real(value)
    return loaded(value if real is None else real)


def refuse_changes(text: str) -> None:
    """Raises Error if the expression has an assignment, an increment or a decrement."""
    operator = syntax.changing_operator(text)
    if operator:
        raise Error(f"{text} would change the program: write it without '{operator}'")


def require_present(value: gdb.Value, name: str) -> None:
    if value.is_optimized_out:
        raise gdb.error(f"{name} has been optimized out")
    value.fetch_lazy()


@contextlib.contextmanager
def explained(text: str) -> Iterator[None]:
    """Turns gdb's failure to evaluate `text` into one line that says what to do."""
    try:
        yield
    except RecursionError:
        raise Error(
            f"{text[:_QUOTED_CHARACTERS]} is nested too deeply: name a part of it"
        ) from None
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
    """Expands macros, since with -g3 a plain name may stand for a call or an assignment."""
    return gdb.execute(f"macro expand {text}", to_string=True).partition(": ")[2].strip() or text


def _evaluate(text: str) -> gdb.Value:
    if _NAME.fullmatch(text) or _C_FAMILY.search(gdb.execute("show language", to_string=True)):
        with contextlib.suppress(UnsupportedError):
            return Evaluator().read(syntax.parse(text, is_type))
    device_variables.refuse(syntax.names(text), text)
    paths = (
        each[: step.end()] for each in _PATH.findall(text) for step in _PATH_STEP.finditer(each)
    )
    for path in dict.fromkeys(paths):
        if _is_device_address(path):
            raise Error(f"{path} points to the GPU, where {text} cannot reach: write it in plain C")
    with overridden({"may-call-functions": "off"}):
        return loaded(referent(gdb.parse_and_eval(text)))


def _is_device_address(path: str) -> bool:
    """Whether the path's value is a device address, which gdb would take for a host address."""
    with contextlib.suppress(gdb.error, Error, UnsupportedError):
        value = Evaluator().read(syntax.parse(path, is_type))
        if code(value) == gdb.TYPE_CODE_PTR and value and not space_of(value.type):
            with any_session() as session:
                return not session.is_host(int(value))
        if code(value) == gdb.TYPE_CODE_INT and int(value) >> 32 > 0 and not on_device():
            with any_session() as session:
                return session.device_bytes(int(value), 1) is not None
    return False


def number(text: str) -> float:
    """Evaluates a number. An integer or a pointer gives an int, so that 64 bits stay exact."""
    return _scalar(evaluate(text), text)


def numbers(text: str) -> tuple[float, ...]:
    return numbers_in(evaluate(text), text)


def numbers_in(value: gdb.Value, text: str = "the value") -> tuple[float, ...]:
    """Returns the one to four numbers in a scalar, a small array or a struct such as float2."""
    plain = value.type.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_STRUCT:
        parts = [value[each] for each in data_members(plain)]
    elif plain.code == gdb.TYPE_CODE_ARRAY and plain.range()[1] < _MOST_COMPONENTS:
        parts = [value[i] for i in range(plain.range()[1] + 1)]
    else:
        return (_scalar(loaded(value), text),)
    found = tuple(each for part in parts[: _MOST_COMPONENTS + 1] for each in numbers_in(part, text))
    if not 0 < len(found) <= _MOST_COMPONENTS:
        raise Error(f"'{text}' has the type {value.type}, which is not one to four numbers")
    return found


def _scalar(value: gdb.Value, text: str) -> float:
    if code(value) == gdb.TYPE_CODE_FLT:
        return float(value)
    whole = (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_ENUM, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_BOOL)
    if code(value) not in (*whole, gdb.TYPE_CODE_PTR):
        raise Error(f"'{text}' has the type {value.type}, not a number's")
    return int(value)
