"""Makes the C plugin, libtexdump.so, callable from Python as `lib`.

The plugin is loaded on first use, and this is the one place where its errors become exceptions.
Read this module first, and then `texture`, which wraps what most commands work on. `bindings`
parses the C declarations.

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


def _raising_errors(function: Callable[..., Any]) -> Callable[..., None]:
    """Wraps a C function that returns a td_error, so that it raises Error instead.

    While the function runs, Ctrl-C only sets a flag, so that the plugin's clean-up always runs.
    KeyboardInterrupt is raised afterwards.
    """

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


def _unwrapped(value: Any) -> Any:
    """Turns a ctypes pointer into its target or None, and a ctypes scalar into its value."""
    if isinstance(value, ctypes._Pointer):
        return value.contents if value else None
    return value.value if isinstance(value, ctypes._SimpleCData) else value


def _bind_function(name: str) -> Callable[..., Any]:
    """Makes the Python function for one of the plugin's, as the module's docstring describes."""
    library, declarations = _load()
    result, *parameters = declarations.parse(declarations.functions[name])
    function = library[name]
    function.restype = declarations.type(result.type)
    function.argtypes = types = [declarations.type_of(each) for each in parameters]
    checked = _raising_errors(function) if result.type == "td_error *" else function
    out = types[-1]._type_ if parameters and parameters[-1].mark else None
    arrays = [index for index, each in enumerate(parameters) if each.lengths]

    def call(*given: Any) -> Any:
        arguments = [*given, out()] if out else list(given)
        for index in arrays:
            if isinstance(given[index], list):
                arguments[index] = (types[index]._type_ * len(given[index]))(*given[index])
        returned = checked(*arguments)
        return _unwrapped(arguments[-1] if out else returned)

    # A function that needs no conversion is called directly.
    return call if out or arrays or "*" in result.type else function


class _Library:
    """Looks up each td_ or TD_ name at its first use, and keeps it as an attribute."""

    def __getattr__(self, name: str) -> object:
        if not name.lower().startswith("td_"):
            raise AttributeError(name)
        declarations = _load()[1]
        found: object = declarations.constants.get(name)
        if found is None:
            found = (
                _bind_function(name) if name in declarations.functions else declarations.type(name)
            )
        setattr(self, name, found)
        return found


if TYPE_CHECKING:
    import texdump_plugin as lib
else:
    lib = _Library()


def enum_name(prefix: str, value: int) -> str:
    """Names an enumerator in lower case: `enum_name("TD_ADDRESS_", 1)` is "clamp"."""
    return _enum_names(prefix)[value]


@functools.lru_cache(maxsize=None)
def _enum_names(prefix: str) -> dict[int, str]:
    constants = _load()[1].constants.items()
    return {v: name[len(prefix) :].lower() for name, v in constants if name.startswith(prefix)}


def new_error(code: int, message: str) -> int | None:
    """Creates a td_error, and returns its address for a callback to hand to the plugin."""
    function = _load()[0].td_error_with_message
    function.restype = ctypes.c_void_p
    address: int | None = function(code, message.encode(errors="replace"))
    return address
