"""The plugin, loaded on first use. This is the one place where its errors become exceptions.

`lib.td_level_part(...)` calls a function, `lib.td_box(...)` makes a struct, and `lib.TD_SHAPE_2D`
is a constant. A function returns its TD_OUT parameter, takes a list for an array, and gives a
struct itself in place of a pointer to one. The types that mypy sees come from the same headers.
"""

from __future__ import annotations

import ctypes
import functools
from typing import TYPE_CHECKING, Any, Callable

from .. import locations
from ..errors import Error
from .bindings import Declarations

__all__ = ["enum_name", "lib", "new_error"]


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
    def call(*arguments: object) -> None:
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


def _plain(value: Any) -> Any:
    if isinstance(value, ctypes._Pointer):
        return value.contents if value else None
    return value.value if isinstance(value, ctypes._SimpleCData) else value


def _function(name: str) -> Callable[..., Any]:
    library, declarations = _load()
    result, *parameters = declarations.parse(declarations.functions[name])
    function = library[name]
    function.restype = declarations.type(result.type)
    function.argtypes = types = [declarations.type_of(each) for each in parameters]
    checked = _raising(function) if result.type == "td_error *" else function
    out = types[-1]._type_ if parameters and parameters[-1].mark else None
    arrays = [index for index, each in enumerate(parameters) if each.lengths]

    def call(*given: Any) -> Any:
        arguments = [*given, out()] if out else list(given)
        for index in arrays:
            if isinstance(given[index], list):
                arguments[index] = (types[index]._type_ * len(given[index]))(*given[index])
        returned = checked(*arguments)
        return _plain(arguments[-1] if out else returned)

    return call if out or arrays or "*" in result.type else function


class _Library:
    def __getattr__(self, name: str) -> object:
        if not name.lower().startswith("td_"):
            raise AttributeError(name)
        declarations = _load()[1]
        found: object = declarations.constants.get(name)
        if found is None:
            found = _function(name) if name in declarations.functions else declarations.type(name)
        setattr(self, name, found)
        return found


if TYPE_CHECKING:
    import texdump_plugin as lib
else:
    lib = _Library()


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
