"""The plugin, loaded on first use. This is the one place where its errors become exceptions.

`lib.td_source_read(...)` calls a function, `lib.td_box(...)` makes a struct (`lib.struct(name)`
where a function has the same name), and `lib.TD_SHAPE_2D` is a constant.
"""

from __future__ import annotations

import ctypes
import functools
from typing import Any, Callable

from . import locations
from .bindings import Declarations
from .errors import Error


@functools.lru_cache(maxsize=None)
def _load() -> tuple[ctypes.CDLL, Declarations]:
    try:
        # PyDLL keeps the interpreter lock, which callbacks into gdb need.
        library = ctypes.PyDLL(locations.native("libtexdump.so"))
    except OSError as error:
        raise Error(f"cannot load the texdump plugin: {error}") from None
    library.td_declarations.restype = ctypes.c_char_p
    return library, Declarations(library.td_declarations().decode())


def _raising(function: Callable[..., Any]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        lib.td_work_begin()
        try:
            failure = function(*arguments)
        finally:
            interrupted = lib.td_work_end()
        error = None
        if failure:
            error = Error(failure.contents.message.decode(errors="replace"), failure.contents.code)
            lib.td_error_destroy(failure)
        if interrupted:
            raise KeyboardInterrupt
        if error:
            raise error

    return call


class _Library:
    def struct(self, name: str) -> Any:
        return _load()[1].type(name)

    def __getattr__(self, name: str) -> Any:
        if not name.lower().startswith("td_"):
            raise AttributeError(name)
        library, declarations = _load()
        found: Any
        if name in declarations.constants:
            found = declarations.constants[name]
        elif name in declarations.functions:
            result, parameters = declarations.functions[name]
            found = getattr(library, name)
            found.restype = declarations.type(result)
            found.argtypes = declarations.parameters(parameters)
            if "td_error" in result:
                found = _raising(found)
        else:
            found = declarations.type(name)
        setattr(self, name, found)
        return found


lib = _Library()


def create(function: Callable[..., None], struct: str, *arguments: Any) -> Any:
    """Calls a function whose last parameter receives a `struct *`, and returns that pointer."""
    pointer = _load()[1].type(struct + " *")()
    function(*arguments, ctypes.byref(pointer))
    return pointer


def enum_name(prefix: str, value: int) -> str:
    """`enum_name("TD_ADDRESS_", 1)` is "clamp"."""
    return _enum_names(prefix)[value]


@functools.lru_cache(maxsize=None)
def _enum_names(prefix: str) -> dict[int, str]:
    constants = _load()[1].constants.items()
    return {v: name[len(prefix) :].lower() for name, v in constants if name.startswith(prefix)}


def new_error(code: int, message: str) -> int | None:
    """The address of a td_error, for a callback to return."""
    function = _load()[0].td_error_with_message
    function.restype = ctypes.c_void_p
    address: int | None = function(code, message.encode(errors="replace"))
    return address
