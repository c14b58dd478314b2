"""What a kernel's declaration says of a word in its arguments."""

from __future__ import annotations

import contextlib
import itertools
import re

import gdb

from ..expressions.kinds import data_members, is_erased_handle, kind_of
from .stacks import short_name

_HANDLE = "unsigned long long"
_LONGEST_DECLARATION = 40


class Kernel:
    """Each answer is None where it would be a guess."""

    def __init__(self, symbol: str) -> None:
        declared = symbol
        #: From debug information, or else as the symbol spells them.
        self._types: list[gdb.Type | None] = []
        self._spelt: list[str] = []
        #: As they stand in the source file.
        self._written: list[str] = []
        if not re.fullmatch(r"[\w$.]+", symbol):
            self.name = "a kernel"
            return
        with contextlib.suppress(gdb.error):
            declared = gdb.execute(f"demangle -l c++ -- {symbol}", to_string=True).strip()
        head = short_name(declared)
        self.name = re.sub(r"^void ", "", head)
        self._spelt = _split(declared[len(head) + 1 : -1])
        # The host has a function of the same name, which launches it.
        with contextlib.suppress(gdb.error):
            stub = gdb.lookup_global_symbol(symbol) or gdb.lookup_static_symbol(symbol)
            if stub and stub.type is not None and stub.type.code == gdb.TYPE_CODE_FUNC:
                self._types = [each.type for each in stub.type.fields()]
                self._written = _declaration(stub) if stub.symtab else []

    def is_handle(self, parameter: int, offset: int) -> bool | None:
        type_, spelt = self._type_at(parameter, offset), self._spelling(parameter)
        # nvcc leaves a parameter, though not a member, with only the type behind the typedef.
        if spelt == _HANDLE:
            written = self._written[parameter] if len(self._written) == len(self._spelt) else ""
            return None if re.search(r"\blong\b|int64_t", written) else True
        if type_ is None:
            return False if re.fullmatch(r".*\*|(unsigned )?long( long)?|double", spelt) else None
        if kind_of(type_) in ("texture", "surface"):
            return True
        return None if is_erased_handle(type_) or "uint64_t" in str(type_) else False

    def may_write(self, parameter: int, offset: int) -> bool | None:
        """Through a pointer or a surface there."""
        type_ = self._type_at(parameter, offset)
        if type_ is not None and type_.strip_typedefs().code == gdb.TYPE_CODE_PTR:
            target = type_.strip_typedefs().target().strip_typedefs()
            return target != target.const()
        spelt = self._spelling(parameter)
        if type_ is None and spelt.endswith("*"):
            return not spelt.endswith(" const*")
        return self.is_handle(parameter, offset) or None

    def _spelling(self, parameter: int) -> str:
        return self._spelt[parameter] if parameter < len(self._spelt) else ""

    def _type_at(self, parameter: int, offset: int) -> gdb.Type | None:
        type_ = self._types[parameter] if parameter < len(self._types) else None
        while type_ is not None:
            plain = type_.strip_typedefs()
            if plain.code == gdb.TYPE_CODE_ARRAY:
                type_ = plain.target()
                offset %= max(type_.sizeof, 1)
            elif plain.code == gdb.TYPE_CODE_STRUCT:
                spans = ((each.type, (each.bitpos or 0) // 8) for each in data_members(plain))
                inside = [
                    (t, at) for t, at in spans if t is not None and at <= offset < at + t.sizeof
                ]
                if not inside:
                    return None
                type_, offset = inside[-1][0], offset - inside[-1][1]
            else:
                return None if plain.code == gdb.TYPE_CODE_UNION else type_
        return None


def _declaration(stub: gdb.Symbol) -> list[str]:
    with contextlib.suppress(OSError), open(stub.symtab.fullname(), errors="replace") as file:
        lines = itertools.islice(file, max(stub.line - 3, 0), stub.line + _LONGEST_DECLARATION)
        text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", "".join(lines))
        name = re.sub(r"<.*", "", short_name(stub.print_name)).split("::")[-1].split()[-1]
        found = re.search(rf"\b{re.escape(name)}\s*\(([^{{;]*)\)\s*{{", text)
        return _split(found[1]) if found else []
    return []


def _split(parameters: str) -> list[str]:
    found, depth = [""], 0
    for letter in parameters:
        depth += (letter in "<([") - (letter in ">)]")
        if letter == "," and not depth:
            found.append("")
        else:
            found[-1] += letter
    return [each.strip() for each in found]
