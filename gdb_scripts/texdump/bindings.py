"""Turns the plugin's C declarations into ctypes objects, so each is written only once."""

from __future__ import annotations

import ctypes
import re
from typing import Any

_SCALARS: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "float": ctypes.c_float,
    "double": ctypes.c_double,
    "size_t": ctypes.c_size_t,
    **{
        f"{sign}int{bits}_t": getattr(ctypes, f"c_{sign}int{bits}")
        for sign in ("", "u")
        for bits in (8, 16, 32, 64)
    },
}
_NOISE = re.compile(r"/\*.*?\*/|^#(?:[^\n]*\\\n)*[^\n]*|\bconst\b", re.S | re.M)
_DECLARATOR = re.compile(r"\s*(.*?)\s*(\w+)\s*(?:\[(\w+)\])?\s*", re.S)


class Declarations:
    """The constants, structs, callback types and functions in the text of some headers."""

    def __init__(self, text: str) -> None:
        text = _NOISE.sub("", text)
        self.constants: dict[str, int] = {}
        for body in re.findall(r"enum\s*\w*\s*\{(.*?)\}", text, re.S):
            value = -1
            for name, given in re.findall(r"(\w+)(?:\s*=\s*(\w+))?", body):
                value = int(given, 0) if given else value + 1
                self.constants[name] = value
        self._structs = dict(re.findall(r"struct (\w+) \{(.*?)\}", text, re.S))
        self._callbacks = {
            name: (result, parameters)
            for result, name, parameters in re.findall(
                r"typedef ([^;(]*)\(\*(\w+)\)\((.*?)\);", text, re.S
            )
        }
        self.functions = {
            name: (result, parameters)
            for result, name, parameters in re.findall(
                r"TD_API\s([^;(]*?)(\w+)\((.*?)\);", text, re.S
            )
        }
        self._types = dict(_SCALARS)

    def type(self, spelling: str) -> Any:
        """The ctypes type for a C type. A pointer to anything opaque is a plain address."""
        spelling = spelling.replace("struct ", "").strip()
        if spelling.startswith("enum "):
            return ctypes.c_uint32
        if spelling.endswith("*"):
            target = spelling[:-1].strip()
            if target == "char":
                return ctypes.c_char_p
            if target in self._structs or target.endswith("*"):
                return ctypes.POINTER(self.type(target))
            return ctypes.c_void_p
        if spelling in self._types:
            return self._types[spelling]
        if spelling in self._callbacks:
            result, parameters = self._callbacks[spelling]
            # ctypes lets a callback return simple types only.
            returned = ctypes.c_void_p if "*" in result else self.type(result)
            self._types[spelling] = ctypes.CFUNCTYPE(returned, *self.parameters(parameters))
        else:
            fields = self._structs[spelling].split(";")[:-1]
            struct: Any = type(spelling, (ctypes.Structure,), {})
            self._types[spelling] = struct
            struct._fields_ = [self._declarator(field) for field in fields]
        return self._types[spelling]

    def parameters(self, text: str) -> list[Any]:
        if text.strip() == "void":
            return []
        return [self._declarator(parameter)[1] for parameter in text.split(",")]

    def _declarator(self, text: str) -> tuple[str, Any]:
        match = _DECLARATOR.fullmatch(text)
        assert match, text
        spelling, name, length = match.groups()
        element = self.type(spelling)
        return name, element * (self.constants.get(length) or int(length)) if length else element
