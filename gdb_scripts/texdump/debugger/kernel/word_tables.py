"""Puts what a kernel's declaration says into the plain tables that the plugin takes.

There is a table of words for each argument and typed variable, and one for each type that those
point to, directly or through others.
"""

from __future__ import annotations

import functools
import itertools
from typing import Any, Sequence, TypeVar

import gdb

from ...native import lib
from ..expressions import textypes
from ..expressions.kinds import kind_of
from .declaration import Kernel, Word, words_of

_Struct = TypeVar("_Struct")
#: A pointer to any further type is searched as if it had none.
_MOST_POINTEES = 64
#: The plugin holds a size in 32 bits.
_LARGEST_POINTEE = (1 << 32) - 1
_CACHED_KERNELS = 256


def array_of(kind: Any, items: Sequence[_Struct]) -> Sequence[_Struct]:
    """Returns a C array of structs, which keeps alive what they point to."""
    array: Sequence[_Struct] = (kind * len(items))(*items)
    return array


class WordTable:
    """The words of one type, each beside its form for the plugin."""

    def __init__(self, words: Sequence[Word], native: Sequence[lib.td_word]) -> None:
        self.words, self.native = words, array_of(lib.td_word, native)


class WordTables:
    """The tables for one kernel."""

    def __init__(self, kernel: Kernel, sizes: Sequence[int]) -> None:
        self._types: list[gdb.Type] = []
        self._numbers: dict[tuple[str, int], int] = {}
        self.arguments = [self._table(words) for words in kernel.arguments(list(sizes))]
        #: These are by the variables' names.
        self.variables = {
            each.print_name: self._table(list(words_of(each.type, each.print_name)))
            for each in kernel.variables
            if each.type is not None
        }
        #: A word's `pointee` counts these from 1. Making one may add to `_types`.
        self.pointees = [self._table(_searched_words(each)) for each in self._types]
        natives = [
            lib.td_pointee(min(type_.sizeof, _LARGEST_POINTEE), table.native, len(table.words))
            for type_, table in zip(self._types, self.pointees)
        ]
        self.native_pointees = array_of(lib.td_pointee, natives)

    def _table(self, words: list[Word]) -> WordTable:
        return WordTable(words, [self._native(each) for each in words])

    def _native(self, word: Word) -> lib.td_word:
        if word.is_image:
            return lib.td_word(word.offset, lib.TD_WORD_IMAGE)
        element = word.element or lib.td_format()
        return lib.td_word(word.offset, word.word_type, element, self._pointee(word))

    def _pointee(self, word: Word) -> int:
        """Returns the number of the type that a word points to, or 0 if that tells nothing."""
        if word.type is None or not word.is_pointer:
            return 0
        target = word.type.strip_typedefs().target()
        key = (str(target), target.sizeof)
        if key not in self._numbers:
            is_known = len(self._types) < _MOST_POINTEES and _tells_what_it_holds(target)
            self._types += [target] * is_known
            self._numbers[key] = len(self._types) * is_known
        return self._numbers[key]


def _leading_words(type_: gdb.Type) -> list[Word]:
    words = itertools.takewhile(lambda w: w.offset < lib.TD_MOST_TABLE_BYTES, words_of(type_, ""))
    return [each for each in words if not each.is_image]


def _is_surely_a_use(word: Word) -> bool:
    return word.type is not None and kind_of(word.type) != "handle"


def _tells_what_it_holds(type_: gdb.Type) -> bool:
    """Whether a type shows that it holds uses, or that it holds none.

    Bytes, an incomplete struct and plain 64-bit integers do not.
    """
    words = _leading_words(type_)
    return type_.sizeof > 1 and (
        any(map(_is_surely_a_use, words))
        or all(each.word_type == lib.TD_WORD_NUMBER for each in words)
    )


def _searched_words(type_: gdb.Type) -> list[Word]:
    words = _leading_words(type_)
    return words if any(map(_is_surely_a_use, words)) else []


@functools.lru_cache(maxsize=_CACHED_KERNELS)
def _cached(kernel: Kernel, sizes: tuple[int, ...], _image_classes: str) -> WordTables:
    return WordTables(kernel, sizes)


def of_kernel(kernel: Kernel, arguments: Sequence[bytes]) -> WordTables:
    """Returns the tables, which are kept until `textype` changes what counts as an image."""
    return _cached(kernel, tuple(map(len, arguments)), repr(textypes.user_rows))
