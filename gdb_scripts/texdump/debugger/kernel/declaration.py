"""Works out what a kernel's declaration says of each word in its arguments.

A word is eight bytes that could be a handle or an address, and its type tells which. There are two
sources for that type, and either may be missing: the debug information, and the parameter types in
the kernel's mangled symbol.
"""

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
from ..target.breakpoints import defined
from ..target.names import decoded, short_name

#: This is the type behind cudaTextureObject_t and cudaSurfaceObject_t.
_HANDLE_TYPE = "unsigned long long"
#: nvcc's host function calls its parameters by this and a number.
_STUB_PREFIX = "__cuda_"
#: A declaration is looked for from this many lines before its symbol's line to this many after it.
_LINES_BEFORE, _LINES_AFTER = 2, 40
_CACHED_NAMES = 1024
#: The names of the formats for those element types that a symbol spells differently.
_FORMAT_NAMES = {
    **{f"unsigned {name}": f"u{name}" for name in ("char", "short", "int")},
    **dict.fromkeys(("long", "long long"), "int64"),
    **dict.fromkeys(("unsigned long", _HANDLE_TYPE), "uint64"),
    **{"signed char": "int8", "__half": "half", "__half2": "half2", "__nv_bfloat16": "bfloat16"},
    "dim3": "uint3",
}
#: A demangled name has these after it. numba puts a function's version and its options in them.
_ABI_TAG = re.compile(r"\[abi:[^]]*\]")
#: numba spells a Python function as a C++ one in its module's namespace. Most versions put that
#: inside `cudapy`, and the newer ones have the version as the first tag.
_NUMBA_NAME = re.compile(r"cudapy::|[^<]*\[abi:v\d+\]")
_NUMBA_PREFIX = re.compile(r"^(cudapy::)?(__main__::)?")
#: nvcc puts a variable that is private to its file in one of these namespaces.
_PRIVATE_NAMESPACE = re.compile(r"(\(anonymous namespace\)|_INTERNAL_\w+)::")


class Word(NamedTuple):
    """Eight bytes that could be a handle or an address, or a class that holds an image."""

    offset: int
    name: str
    #: The type from the debug information, if there is any.
    type: gdb.Type | None = None
    #: The parameter's type as the kernel's demangled symbol spells it.
    symbol_type: str = ""

    @property
    def is_image(self) -> bool:
        return self.type is not None and buffers.is_image(self.type)

    @property
    def word_type(self) -> int:
        """The `enum td_word_type` for the plugin.

        It is never TD_WORD_IMAGE: callers decide that.
        """
        if self.type is not None and kind_of(self.type) in ("texture", "surface"):
            return lib.TD_WORD_HANDLE
        if self.is_pointer:
            return lib.TD_WORD_CONST_POINTER if self._points_to_const() else lib.TD_WORD_POINTER
        # On the host, nvcc drops the typedef from a parameter's type, though not from a member's.
        if self.symbol_type == _HANDLE_TYPE:
            return lib.TD_WORD_HANDLE_BY_SYMBOL
        if self.type is None:
            is_number = bool(re.fullmatch(r"(unsigned )?long( long)?|double", self.symbol_type))
        else:
            is_number = not (is_erased_handle(self.type) or "uint64_t" in str(self.type))
        return lib.TD_WORD_NUMBER if is_number else lib.TD_WORD_UNKNOWN

    @property
    def is_pointer(self) -> bool:
        if self.type is None:
            return self.symbol_type.endswith("*")
        return self.type.strip_typedefs().code == gdb.TYPE_CODE_PTR

    @property
    def element(self) -> lib.td_format | None:
        """The format of what a pointer points to, if its type tells that."""
        if self.is_pointer and self.type is not None:
            target = self.type.strip_typedefs().target()
            format_ = formats.of_type(target)
            return format_ if format_ and lib.td_format_bytes(format_) == target.sizeof else None
        target_type = re.sub(r"( const| volatile)*\*$", "", self.symbol_type)
        return format_of_symbol_type(target_type) if self.is_pointer else None

    def _points_to_const(self) -> bool:
        if self.type is None:
            return self.symbol_type.endswith(" const*")
        target = self.type.strip_typedefs().target().strip_typedefs()
        return target == target.const()


class Parameter(NamedTuple):
    """What is known of one parameter. Its two types are as in a `Word`."""

    name: str
    type: gdb.Type | None
    symbol_type: str


def format_of_symbol_type(name: str) -> lib.td_format | None:
    """Returns the format of a number or a vector type, as a demangled symbol spells it."""
    with contextlib.suppress(Error):
        format_ = lib.td_format_parse(_FORMAT_NAMES.get(name, name).encode())
        return format_ if format_.type <= lib.TD_TYPE_BFLOAT16 else None
    return None


def _untyped_words(name: str, start: int, size: int) -> Iterator[Word]:
    """Yields every whole word in `size` bytes whose type is not known."""
    offsets = range(0, size - lib.TD_WORD_BYTES + 1, lib.TD_WORD_BYTES)
    return (Word(start + at, f"{name}+{at}" if at else name) for at in offsets)


def words_of(type_: gdb.Type, name: str, offset: int = 0) -> Iterator[Word]:
    """Yields the words in a value of this type. An image comes just before its members."""
    plain = type_.strip_typedefs()
    if plain.code == gdb.TYPE_CODE_ARRAY and any(words_of(plain.target(), "")):
        for i, at in enumerate(range(0, plain.sizeof, plain.target().sizeof)):
            yield from words_of(plain.target(), f"{name}[{i}]", offset + at)
    elif plain.code == gdb.TYPE_CODE_STRUCT:
        if buffers.is_image(type_):
            yield Word(offset, name, type_)
        for each in data_members(plain):
            member_name = f"{name}.{each.name}" if each.name and not each.is_base_class else name
            if each.type is not None and not each.bitsize:
                yield from words_of(each.type, member_name, offset + (each.bitpos or 0) // 8)
    elif plain.code == gdb.TYPE_CODE_UNION:
        yield from _untyped_words(name, offset, plain.sizeof)
    elif plain.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) and plain.sizeof == lib.TD_WORD_BYTES:
        yield Word(offset, name, type_)


def _demangled(symbol: str) -> str:
    """Demangles a symbol by calling libstdc++.

    gdb's own command is avoided, since a command that fails during a hit leaves gdb at its prompt.
    """
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    text = ctypes.c_char_p(symbol.startswith("_Z") and demangle(symbol.encode(), None, None, None))
    declared = text.value
    ctypes.CDLL(None).free(text)
    return declared.decode() if declared else symbol


@functools.lru_cache(maxsize=_CACHED_NAMES)
def variable_name(symbol: str) -> str:
    return _PRIVATE_NAMESPACE.sub("", _ABI_TAG.sub("", _demangled(symbol)))


def _is_on_device(function: gdb.Block) -> bool:
    """Returns whether a function is device code, whose variables have CUDA's address spaces."""
    return any(each.type is not None and space_of(each.type) for each in function)


def _is_built_by_nvcc(function: gdb.Block) -> bool:
    statics = (each.name for each in function.static_block or ())
    return _is_on_device(function) or "__cudaFatCubinHandle" in statics


class Kernel:
    """A kernel's names and parameters, as far as the debugger can find them from its symbol."""

    def __init__(self, symbol: str) -> None:
        self.symbol = symbol if re.fullmatch(r"[\w$.]+", symbol) else ""
        declared = _demangled(self.symbol) or "a kernel"
        head = short_name(declared)
        #: `name` has the namespaces and template arguments, and `declared` has the parameters too.
        self.name, self.declared = (re.sub(r"^void ", "", each) for each in (head, declared))
        self._symbol_types = _split_parameters(declared[len(head) + 1 : -1])
        if _NUMBA_NAME.match(self.name):
            # Its symbol has Python's parameters, of which each array becomes many in the launch.
            self.name, self._symbol_types = _NUMBA_PREFIX.sub("", self.name), [""]
        self.name = _ABI_TAG.sub("", self.name)

    @functools.cached_property
    def _functions(self) -> list[gdb.Block]:
        """The functions whose debug information describes the parameters, device code first.

        These are the kernel itself if it is built with -G, and the host function of the same name
        that launches it.
        """
        places = gdb.decode_line(self.symbol)[1] if self.symbol and defined([self.symbol]) else ()
        found = []
        for block in (gdb.block_for_pc(place.pc) for place in places or ()):
            function = block and block.superblock and block.superblock.is_static and block.function
            if not block or not function:
                continue
            # A function that is built with only -lineinfo has no parameters. A name that is not
            # mangled also finds functions of that name in other namespaces and libraries.
            has_its_parameters = not self._symbol_types[0] or any(
                each.is_argument for each in block
            )
            mangled = self.declared != self.symbol
            if has_its_parameters and (
                mangled or (short_name(function.name) == self.symbol and _is_built_by_nvcc(block))
            ):
                found.append(block)
        return sorted(found, key=_is_on_device, reverse=True)

    @property
    def has_debug_information(self) -> bool:
        return bool(self._functions)

    def is_valid(self) -> bool:
        """Returns whether gdb still has the functions, whose module may have been unloaded."""
        return all(each.is_valid() for each in vars(self).get("_functions", ()))

    @functools.cached_property
    def _parameters(self) -> list[tuple[str, gdb.Type | None]]:
        """The name and the type of each parameter."""
        block = self._functions[0] if self._functions else None
        if block is None or block.function is None:
            return []
        symbols = [each for each in block if each.is_argument]
        names = [each.name for each in symbols]
        if any(each.startswith(_STUB_PREFIX) for each in names):
            written = _names_in_source(block.function)
            names = written if len(written) == len(symbols) else [""] * len(symbols)
        return [(name, each.type) for name, each in zip(names, symbols)]

    def parameters(self, sizes: list[int]) -> list[Parameter]:
        """Returns what is known of each parameter, given the arguments' sizes in the launch.

        In a program that loads its own modules, a host function of the kernel's name may have
        nothing to do with it. So the debug information is dropped unless its sizes agree.
        """
        if [type_ is not None and type_.sizeof for _, type_ in self._parameters] != sizes:
            self._functions, self._parameters = [], []
        return [self._parameter(position) for position in range(len(sizes))]

    def _parameter(self, position: int) -> Parameter:
        name, type_ = (*self._parameters[position:], ("", None))[0]
        symbol_type = (*self._symbol_types[position:], "")[0]
        return Parameter(name or f"arg{position}", type_, symbol_type)

    def arguments(self, sizes: list[int]) -> list[list[Word]]:
        """Returns the words of each argument."""
        return list(map(self._words, self.parameters(sizes), sizes))

    @staticmethod
    def _words(parameter: Parameter, size: int) -> list[Word]:
        name, type_, symbol_type = parameter
        if type_ is not None and type_.strip_typedefs().code == gdb.TYPE_CODE_STRUCT:
            return list(words_of(type_, name))
        found = _untyped_words(name, 0, size) if type_ is None else words_of(type_, name)
        return [each._replace(symbol_type=symbol_type) for each in found]

    def word_type(self, position: int, offset: int) -> int:
        """Returns the `enum td_word_type` of one word in an argument, for a verdict."""
        parameter = self._parameter(position)
        words = self._words(parameter, offset + lib.TD_WORD_BYTES)
        there = (each for each in words if each.offset == offset and not each.is_image)
        found = next((each.word_type for each in there), lib.TD_WORD_ABSENT)
        # Any other compiler would have kept a handle's typedef.
        if found == lib.TD_WORD_HANDLE_BY_SYMBOL and str(parameter.type) == _HANDLE_TYPE:
            return found if _is_built_by_nvcc(self._functions[0]) else lib.TD_WORD_NUMBER
        return found

    @functools.cached_property
    def variables(self) -> list[gdb.Symbol]:
        """The variables of the kernel's file that have a handle or a pointer in them."""
        found: dict[str, gdb.Symbol] = {}
        for function in reversed(self._functions):
            for symbol in itertools.chain(function.static_block or (), function.global_block):
                type_ = symbol.type if symbol.addr_class == gdb.SYMBOL_LOC_STATIC else None
                if type_ is None or type_.sizeof > lib.TD_MOST_CONSTANT_BYTES:
                    continue
                if symbol.name.startswith("__"):
                    continue
                if any(
                    w.word_type == lib.TD_WORD_HANDLE or w.is_pointer for w in words_of(type_, "")
                ):
                    found[symbol.print_name] = symbol
        return [found[name] for name in sorted(found)]


@functools.lru_cache(maxsize=None)
def _kernel_cache() -> dict[str, Kernel]:
    """Returns the kernels by symbol. A change of gdb's symbols or an exit empties the cache."""
    known: dict[str, Kernel] = {}
    for event in (gdb.events.new_objfile, gdb.events.clear_objfiles, gdb.events.exited):
        event.connect(lambda _: known.clear())
    return known


def kernel_named(symbol: str) -> Kernel:
    known = _kernel_cache()
    if symbol not in known or not known[symbol].is_valid():
        known[symbol] = Kernel(symbol)
    return known[symbol]


def _names_in_source(stub: gdb.Symbol) -> list[str]:
    """Returns the parameters' names as the source file has them, or [] if they cannot be found.

    nvcc's host function has lost them, and users' files are called by them. Nothing else may come
    from the source, which can be missing or newer than the program.
    """
    path = decoded(stub.symtab.fullname)
    with contextlib.suppress(OSError), open(path, errors="replace") as file:
        first = max(stub.line - 1 - _LINES_BEFORE, 0)
        lines = itertools.islice(file, first, stub.line + _LINES_AFTER)
        text = re.sub(r"//.*|/\*[\s\S]*?\*/", "", "".join(lines))
        name = re.sub(r"<.*", "", short_name(stub.print_name)).split("::")[-1].split()[-1]
        found = re.search(rf"\b{re.escape(name)}\s*\(([^{{;]*)\)\s*{{", text)
        declared = _split_parameters(found[1]) if found else []
        names = (re.search(r"[\s*&](\w+)\s*(=.*)?$", each) for each in declared)
        return [each[1] if each else "" for each in names]
    return []


def _split_parameters(parameters: str) -> list[str]:
    """Splits a list of parameters at the commas that are outside all brackets."""
    found, depth = [""], 0
    for letter in parameters:
        depth += (letter in "<([") - (letter in ">)]")
        if letter == "," and not depth:
            found.append("")
        else:
            found[-1] += letter
    return [each.strip() for each in found]
