"""Prints the types of the plugin's headers, as the module that mypy takes for `lib`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Iterator

from texdump.native.bindings import Declarations, Declarator

_HEAD = """\
import ctypes
from typing import Any, Callable, Generic, Sequence, TypeVar
from typing_extensions import Self

_T = TypeVar("_T")
Bytes = bytes  # which is also the name of a field

class Pointer(Generic[_T]):
    contents: _T
    def __getitem__(self, items: slice) -> list[_T]: ...

class Struct:
    def pointer(self) -> Pointer[Self]: ...
    def __bytes__(self) -> Bytes: ...
    @classmethod
    def array(cls, length: int) -> Sequence[Self]: ...
    @classmethod
    def from_buffer(cls, source: Any) -> Self: ...
    @classmethod
    def from_buffer_copy(cls, source: bytes) -> Self: ...

class Callback:
    def __init__(self, function: Callable[..., object]) -> None: ...
"""
_SCALARS = {"void": "None", "bool": "bool", "float": "float", "double": "float", "char": "Bytes"}


class _Stubs:
    def __init__(self, declarations: Declarations) -> None:
        self._all = declarations

    def _value(self, name: str) -> str:
        """What Python gets for a C value, or for a pointer to one."""
        name = name.rstrip(" *")
        named = name in self._all.structs or name in self._all.callbacks
        return name if named else _SCALARS.get(name, "int")

    def _field(self, field: Declarator, is_given: bool = False) -> str:
        """What a field gives when it is read, or what a constructor takes for it."""
        sequence = "tuple[{}, ...]" if is_given else "Sequence[{}]"
        found = self._value(field.type)
        if field.type.endswith("*") and found in self._all.structs:
            found = f"Pointer[{found}]" + f" | Sequence[{found}]" * is_given
        elif field.type.endswith("*") and found != "Bytes":
            found = "ctypes._Pointer[Any]"
        for _ in field.lengths[field.type == "char" :]:
            found = sequence.format(found)
        return found + (" | None" if field.mark else "")

    def _parameter(self, parameter: Declarator) -> str:
        found = self._value(parameter.type)
        if parameter.lengths:
            return f"Sequence[{found}]"
        if parameter.type.endswith("*") and found not in self._all.structs:
            return "bytes | ctypes.Array[Any]" + (" | None" if parameter.mark else "")
        return found

    def _struct(self, name: str) -> Iterator[str]:
        fields = self._all.parse(self._all.structs[name])
        given = "".join(f", {each.name}: {self._field(each, True)} = ..." for each in fields)
        yield f"class {name}(Struct):"
        yield from (f"    {each.name}: {self._field(each)}" for each in fields)
        yield f"    def __init__(self{given}) -> None: ..."
        yield f"    def copy(self{given and ', *'}{given}) -> Self: ..."

    def _function(self, name: str) -> str:
        result, *parameters = self._all.parse(self._all.functions[name])
        if parameters and parameters[-1].mark:
            result = parameters.pop()
        returned = "None" if result.type == "td_error *" else self._value(result.type)
        returned += " | None" if result.mark == "TD_OR_NULL" else ""
        given = "".join(f"{each.name}: {self._parameter(each)}, " for each in parameters)
        return f"def {name}({given}{given and '/'}) -> {returned}: ..."

    def lines(self) -> Iterator[str]:
        yield _HEAD
        yield from (f"{name}: int" for name in self._all.constants)
        yield from (f"class {name}(Callback): ..." for name in self._all.callbacks)
        for name in self._all.structs:
            yield from self._struct(name)
        yield from map(self._function, self._all.functions)


if __name__ == "__main__":
    text = "".join(Path(header).read_text() for header in sys.argv[1:])
    print(*_Stubs(Declarations(text)).lines(), sep="\n")
