"""Turns the plugin's C declarations into ctypes objects, so each is written only once.

The plugin embeds the text of its public headers, and `Declarations` parses it with regular
expressions. That covers only the forms which those headers use: for example, an enumerator's value
must be a plain number.
"""

from __future__ import annotations

import ctypes
import re
from typing import Any, NamedTuple

_SCALARS: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "char *": ctypes.c_char_p,
    "void *": ctypes.c_void_p,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    **{
        f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
#: Matches comments, preprocessor lines and `const`, none of which matter to ctypes.
_IGNORED_TEXT = re.compile(r"/\*.*?\*/|^#(?:[^\n]*\\\n)*[^\n]*|\bconst\s", re.S | re.M)
#: Its groups are the TD_ mark, the type, the name and the array lengths.
_DECLARATOR = re.compile(r"(?:(TD_\w+)\s+)?(?:struct\s+)?(.*?)\s*(\w+)((?:\[\w*\])*)")


class Declarator(NamedTuple):
    """A field, a parameter, or a function with its result."""

    name: str
    #: The C type without `struct` and `const`, such as "td_box *".
    type: str
    #: The length of each dimension if this is an array, with 0 for `[]`.
    lengths: list[int]
    #: "TD_OUT", "TD_OR_NULL" or None.
    mark: str | None


class Struct(ctypes.Structure):
    """The base class of every struct that the plugin declares."""

    # With no __dict__, a misspelt field is an error and not a new attribute.
    __slots__ = ("_original",)

    def copy(self, **changes: object) -> Any:
        """Returns a shallow copy, with the given fields changed."""
        result = type(self).from_buffer_copy(self)
        result._original = self  # The original keeps alive what the fields point to.
        for name, value in changes.items():
            setattr(result, name, value)
        return result

    def pointer(self) -> Any:
        return ctypes.pointer(self)

    @classmethod
    def array(cls, length: int) -> Any:
        return (cls * length)()


class Declarations:
    """The constants, structs, callback types and functions in the text of some headers."""

    def __init__(self, text: str) -> None:
        text = " ".join(_IGNORED_TEXT.sub("", text).split())
        self.constants: dict[str, int] = {}
        for body in re.findall(r"enum\s*\w*\s*\{(.*?)\}", text):
            value = -1
            for name, given in re.findall(r"(\w+)(?:\s*=\s*(\w+))?", body):
                value = int(given, 0) if given else value + 1
                self.constants[name] = value
        #: `structs`, `callbacks` and `functions` map each name to text for `parse`. An opaque
        #: struct's text is empty.
        self.structs = dict.fromkeys(re.findall(r"struct (\w+);", text), "")
        self.structs.update(re.findall(r"struct (\w+) \{(.*?)\}", text))
        callbacks = re.findall(r"typedef ([^;(]*)\(\*(\w+)\)\((.*?)\);", text)
        self.callbacks = {name: f"{result}{name},{rest}" for result, name, rest in callbacks}
        functions = re.findall(r"TD_API\s([^;(]*?)(\w+)\((.*?)\);", text)
        self.functions = {name: f"{result}{name},{rest}" for result, name, rest in functions}
        self._types = dict(_SCALARS)

    def parse(self, text: str) -> list[Declarator]:
        """Lists a struct's fields, or a function's result and then its parameters."""
        found = []
        for each in map(str.strip, re.split("[;,]", text)):
            match = _DECLARATOR.fullmatch(each)
            if match and each != "void":
                sizes = re.findall(r"\[(\w*)\]", match[4])
                lengths = [self.constants.get(size) or int(size or 0) for size in sizes]
                found.append(Declarator(match[3], match[2], lengths, match[1]))
        return found

    def type_of(self, declarator: Declarator) -> Any:
        found = self.type(declarator.type)
        for length in reversed(declarator.lengths):
            found = found * length if length else ctypes.POINTER(found)
        return found

    def type(self, name: str) -> Any:
        """Returns the ctypes type for a C type's name, and builds it at its first use."""
        if name in self._types:
            return self._types[name]
        if name.startswith("enum "):
            return ctypes.c_uint32
        if name.endswith("*"):
            return ctypes.POINTER(self.type(name[:-1].strip()))
        if name in self.callbacks:
            result, *parameters = self.parse(self.callbacks[name])
            # ctypes lets a callback return simple types only.
            returned = ctypes.c_void_p if "*" in result.type else self.type(result.type)
            self._types[name] = ctypes.CFUNCTYPE(returned, *map(self.type_of, parameters))
        else:
            fields = self.parse(self.structs[name])
            self._types[name] = type(name, (Struct,), {"__slots__": ()})
            self._types[name]._fields_ = [(each.name, self.type_of(each)) for each in fields]
        return self._types[name]
