"""What a kernel's declaration says of each word in its arguments."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import itertools
import re
from typing import Iterator, NamedTuple

import gdb

from ...errors import Error
from ...native import lib
from ..expressions import buffers, formats
from ..expressions.kinds import data_members, is_erased_handle, kind_of
from ..expressions.memory import space_of
from ..target.names import decoded, short_name
from ..target.points import defined

_HANDLE = "unsigned long long"
_LONGEST_DECLARATION = 40
_LARGEST_CONSTANT = 64 << 10
#: As symbols spell them, where a format's name does not.
_ELEMENTS = {
    **{f"unsigned {name}": f"u{name}" for name in ("char", "short", "int")},
    **dict.fromkeys(("long", "long long"), "int64"),
    **dict.fromkeys(("unsigned long", _HANDLE), "uint64"),
    **{"signed char": "int8", "__half": "half", "__half2": "half2", "__nv_bfloat16": "bfloat16"},
}


class Word(NamedTuple):
    """Eight bytes that could be a handle or an address; or a class that holds an image."""

    offset: int
    name: str
    #: From debug information, or else as the symbol spells it, and as it stands in the source.
    type: gdb.Type | None = None
    spelt: str = ""
    written: str = ""

    @property
    def is_image(self) -> bool:
        return self.type is not None and buffers.is_image(self.type)

    @property
    def word_type(self) -> int:
        """What the plugin is told of it, as an `enum td_word_type`. It is not taken as an image."""
        if self._has_handles_type():
            return lib.TD_WORD_HANDLE
        if self.is_pointer:
            return lib.TD_WORD_CONST_POINTER if self._points_to_const() else lib.TD_WORD_POINTER
        # nvcc leaves a parameter, though not a member, with only the type behind the typedef.
        if self.spelt == _HANDLE:
            is_written_plainly = re.search(r"\blong\b|int64_t", self.written)
            return lib.TD_WORD_UNKNOWN if is_written_plainly else lib.TD_WORD_HANDLE_BY_SYMBOL
        if self.type is None:
            is_number = bool(re.fullmatch(r"(unsigned )?long( long)?|double", self.spelt))
        else:
            is_number = not (is_erased_handle(self.type) or "uint64_t" in str(self.type))
        return lib.TD_WORD_NUMBER if is_number else lib.TD_WORD_UNKNOWN

    def _has_handles_type(self) -> bool:
        if self.type is not None and kind_of(self.type) in ("texture", "surface"):
            return True
        named = re.search(r"\b(cuda(Texture|Surface)Object_t|CU(tex|surf)Object)\b", self.written)
        return bool(named) and self.type is not None and is_erased_handle(self.type)

    @property
    def is_pointer(self) -> bool:
        if self.type is None:
            return self.spelt.endswith("*")
        return self.type.strip_typedefs().code == gdb.TYPE_CODE_PTR

    @property
    def element(self) -> lib.td_format | None:
        """What a pointer's type says that it points to."""
        if self.is_pointer and self.type is not None:
            target = self.type.strip_typedefs().target()
            format_ = formats.of_type(target)
            return format_ if format_ and lib.td_format_bytes(format_) == target.sizeof else None
        spelt = re.sub(r"( const| volatile)*\*$", "", self.spelt) if self.is_pointer else ""
        with contextlib.suppress(Error):
            format_ = lib.td_format_parse(_ELEMENTS.get(spelt, spelt).encode())
            return format_ if format_.type <= lib.TD_TYPE_BFLOAT16 else None
        return None

    def _points_to_const(self) -> bool:
        if self.type is None:
            return self.spelt.endswith(" const*")
        target = self.type.strip_typedefs().target().strip_typedefs()
        return target == target.const()


def _untyped(name: str, start: int, size: int) -> Iterator[Word]:
    return (Word(start + at, f"{name}+{at}" if at else name) for at in range(0, size - 7, 8))


def words_of(type_: gdb.Type, name: str, offset: int = 0) -> Iterator[Word]:
    plain = type_.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_ARRAY and any(words_of(plain.target(), "")):
        for i, at in enumerate(range(0, plain.sizeof, plain.target().sizeof)):
            yield from words_of(plain.target(), f"{name}[{i}]", offset + at)
    elif plain.code == gdb.TYPE_CODE_STRUCT:
        if buffers.is_image(type_):
            yield Word(offset, name, type_)
        for each in data_members(plain):
            own = f"{name}.{each.name}" if each.name and not each.is_base_class else name
            if each.type is not None and not each.bitsize:
                yield from words_of(each.type, own, offset + (each.bitpos or 0) // 8)
    elif plain.code == gdb.TYPE_CODE_UNION:
        yield from _untyped(name, offset, plain.sizeof)
    elif plain.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) and plain.sizeof == 8:
        yield Word(offset, name, type_)


def _demangled(symbol: str) -> str:
    """Not by gdb's command: one that fails during a hit leaves gdb at its prompt."""
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    text = ctypes.c_char_p(symbol.startswith("_Z") and demangle(symbol.encode(), None, None, None))
    declared = text.value
    ctypes.CDLL(None).free(text)
    return declared.decode() if declared else symbol


def _is_on_device(function: gdb.Block) -> bool:
    return any(each.type is not None and space_of(each.type) for each in function)


def _is_nvccs(function: gdb.Block) -> bool:
    statics = (each.name for each in function.static_block or ())
    return _is_on_device(function) or "__cudaFatCubinHandle" in statics


class Kernel:
    def __init__(self, symbol: str) -> None:
        self.symbol = symbol if re.fullmatch(r"[\w$.]+", symbol) else ""
        declared = _demangled(self.symbol) or "a kernel"
        head = short_name(declared)
        #: With its namespaces and template arguments, and then with its parameters too.
        self.name, self.declared = (re.sub(r"^void ", "", each) for each in (head, declared))
        self._spelt = _split(declared[len(head) + 1 : -1])

    @functools.cached_property
    def _functions(self) -> list[gdb.Block]:
        """The kernel if it is built with -G; and the host's function of its name, to launch it."""
        places = gdb.decode_line(self.symbol)[1] if self.symbol and defined([self.symbol]) else ()
        found = []
        for block in (gdb.block_for_pc(place.pc) for place in places or ()):
            function = block and block.superblock and block.superblock.is_static and block.function
            if not block or not function:
                continue
            # With only -lineinfo it has no parameters. A name that is not mangled also finds its
            # namesakes in other namespaces and libraries.
            described = not self._spelt[0] or any(each.is_argument for each in block)
            mangled = self.declared != self.symbol
            if described and (
                mangled or (short_name(function.name) == self.symbol and _is_nvccs(block))
            ):
                found.append(block)
        return sorted(found, key=_is_on_device, reverse=True)

    def is_valid(self) -> bool:
        """Its module may have been unloaded."""
        return all(each.is_valid() for each in vars(self).get("_functions", ()))

    @functools.cached_property
    def _parameters(self) -> list[tuple[str, gdb.Type | None, str]]:
        """Each one's name, type and text."""
        block = self._functions[0] if self._functions else None
        if block is None or block.function is None:
            return []
        symbols, written = (
            [each for each in block if each.is_argument],
            _declaration(block.function),
        )
        written = written if len(written) == len(symbols) else [""] * len(symbols)

        def name(symbol: gdb.Symbol, text: str) -> str:
            own = re.search(r"[\s*&](\w+)\s*(=.*)?$", text)
            return symbol.name if not symbol.name.startswith("__cuda_") else own[1] if own else ""

        return [(name(each, text), each.type, text) for each, text in zip(symbols, written)]

    def arguments(self, sizes: list[int]) -> list[list[Word]]:
        """A program that loads its own modules may have any host function of a kernel's name."""
        if [type_ is not None and type_.sizeof for _, type_, _ in self._parameters] != sizes:
            self._functions, self._parameters = [], []
        return [self._words(position, size) for position, size in enumerate(sizes)]

    def _words(self, position: int, size: int) -> list[Word]:
        name, type_, written = (*self._parameters[position:], ("", None, ""))[0]
        name, spelt = name or f"arg{position}", (*self._spelt[position:], "")[0]
        if type_ is not None and type_.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
            return list(words_of(type_, name))
        found = _untyped(name, 0, size) if type_ is None else words_of(type_, name)
        return [each._replace(spelt=spelt, written=written) for each in found]

    def word_type(self, position: int, offset: int) -> int:
        """The `enum td_word_type` of the word at an offset in an argument."""
        words = self._words(position, offset + lib.TD_WORD_BYTES)
        there = (each for each in words if each.offset == offset and not each.is_image)
        return next((each.word_type for each in there), lib.TD_WORD_ABSENT)

    @functools.cached_property
    def variables(self) -> list[gdb.Symbol]:
        """Those of its file that have a handle or a pointer in them."""
        found: dict[str, gdb.Symbol] = {}
        for function in reversed(self._functions):
            for symbol in itertools.chain(function.static_block or (), function.global_block):
                type_ = symbol.type if symbol.addr_class == gdb.SYMBOL_LOC_STATIC else None
                if type_ is None or type_.sizeof > _LARGEST_CONSTANT or symbol.name[:2] == "__":
                    continue
                if any(
                    w.word_type == lib.TD_WORD_HANDLE or w.is_pointer for w in words_of(type_, "")
                ):
                    found[symbol.print_name] = symbol
        return [found[name] for name in sorted(found)]


@functools.lru_cache(maxsize=None)
def _known() -> dict[str, Kernel]:
    known: dict[str, Kernel] = {}
    for event in (gdb.events.new_objfile, gdb.events.clear_objfiles, gdb.events.exited):
        event.connect(lambda _: known.clear())
    return known


def kernel_named(symbol: str) -> Kernel:
    known = _known()
    if symbol not in known or not known[symbol].is_valid():
        known[symbol] = Kernel(symbol)
    return known[symbol]


def _declaration(stub: gdb.Symbol) -> list[str]:
    path = decoded(stub.symtab.fullname)
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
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
