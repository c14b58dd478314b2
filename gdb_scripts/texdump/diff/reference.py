"""Reference data of every kind, fitted to the part of a texture that it is compared with.

A reference has the size of the part or of the whole level.
"""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any, Callable, NamedTuple

from .. import parts
from ..errors import Error
from ..native import create, lib
from ..report import format_name
from ..wording import size_text

if TYPE_CHECKING:
    from ..texture import Texture


class Fit(NamedTuple):
    #: A `td_comparison`.
    comparison: Any
    #: The reference with x and y exchanged, if it is more than the transpose of a square.
    transposed: Any = None
    #: Whether encoded blocks are compared, not values.
    blocks: bool = False


class WrongSize(Error):
    """The reference does not fit. `transposed` is a comparison with its transpose, if that fits."""

    def __init__(self, message: str, transposed: Any = None) -> None:
        super().__init__(message)
        self.transposed = transposed


def copy(struct: Any, **changes: Any) -> Any:
    result = type(struct).from_buffer_copy(struct)
    for name, value in changes.items():
        setattr(result, name, value)
    return result


def _layout_of(part: Any, texel_format: Any) -> Any:
    """A texture of one level that is just the part's size."""
    shape = lib.TD_SHAPE_CUBE if part.faces > 1 else lib.TD_SHAPE_3D
    box = part.box
    return lib.td_layout(shape, box.width, box.height, box.depth, part.layers, 1, texel_format)


def _turned(layout: Any) -> Any:
    return copy(layout, width=layout.height, height=layout.width)


def _sides(part: Any) -> tuple[int, ...]:
    return part.layers, part.faces, part.box.depth, part.box.height, part.box.width


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size != 1)


def _shape_fits(npy: Any, part: Any, channels: int) -> bool:
    shape, wanted = _squeezed(tuple(npy.shape[: npy.axes])), _squeezed((*_sides(part), channels))
    if shape == wanted or shape == (lib.td_part_texels(part) * channels,):
        return True
    # Interleaved pixels in a one-channel texture.
    if channels > 1 or npy.fortran_order or len(shape) < 2 or shape[-1] > 4:
        return False
    return (*shape[:-2], shape[-2] * shape[-1]) == wanted


class Fitter:
    """Makes the comparisons for one part. What it creates lives as long as `stack`."""

    def __init__(self, texture: Texture, part: Any, stack: contextlib.ExitStack) -> None:
        self._texture, self._part, self.stack = texture, part, stack
        self._whole = lib.td_level_part(texture.layout, part.level)
        self.encoded = (
            not texture.sampled
            and lib.td_type_info(texture.layout.format.type).contents.number
            == lib.TD_NUMBER_ENCODED
        )

    def source(self, function: Callable[..., None], *arguments: Any) -> Any:
        source = create(function, "td_source", *arguments)
        self.stack.callback(lib.td_source_destroy, source)
        return source

    def rearranged(self, source: Any, **changes: Any) -> Any:
        how = lib.td_rearrangement(**{"channel": (0, 1, 2, 3), **changes})
        return self.source(lib.td_source_rearranged, source, how)

    @property
    def _format(self) -> Any:
        return self._texture.values().contents.layout.format

    def _choices(self, texel_format: Any) -> list[tuple[Any, Any]]:
        """The layouts that a reference may have, each with the part of it that is compared."""
        own = _layout_of(self._part, texel_format)
        whole = _layout_of(self._whole, texel_format)
        return [(whole, copy(self._part, level=0)), (own, lib.td_level_part(own, 0))]

    def _comparison(self, source: Any, part: Any) -> Any:
        return lib.td_comparison(self._texture.values(), self._part, source, part)

    def _wanted(self, describe: Callable[[Any], str]) -> str:
        text = f"{self._texture.reference.name} {describe(self._whole)}"
        if _sides(self._part) != _sides(self._whole):
            text += f", and the part {describe(self._part)}"
        return text

    def memory(self, memory: Any, size: int | None, name: str) -> Fit:
        """Tightly packed bytes in the texture's format. Without a size, they are a whole level."""
        texel_format = self._texture.layout.format if self.encoded else self._format
        for layout, part in self._choices(texel_format):
            if size in (None, lib.td_part_bytes(texel_format, lib.td_level_part(layout, 0))):
                return self._packed(memory, layout, part)

        def needs(part: Any) -> str:
            needed = lib.td_part_bytes(texel_format, part)
            return f"takes {needed} ({size_text(part)} {format_name(texel_format)})"

        raise WrongSize(
            f"{name} holds {size} bytes, but {self._wanted(needs)}; "
            "pick the matching part, or give --as and --size"
        )

    def _packed(self, memory: Any, layout: Any, part: Any) -> Fit:
        source = self.source(lib.td_source_over_memory, memory, layout, 0, False)
        if self.encoded:
            actual = self.source(lib.td_source_of_blocks, self._texture.stored())
            expected = self.source(lib.td_source_of_blocks, source)
            return Fit(lib.td_comparison(actual, self._part, expected, part), blocks=True)
        turned = self.source(lib.td_source_over_memory, memory, _turned(layout), 0, False)
        return Fit(self._comparison(source, part), self.rearranged(turned, transpose=True))

    def npy(self, memory: Any, name: str) -> Fit:
        npy = lib.td_npy()
        lib.td_npy_parse(memory, npy)
        shape = tuple(npy.shape[: npy.axes])
        npy.fortran_order &= len(_squeezed(shape)) > 1
        channels = self._format.channels
        transposed = None
        for layout, part in self._choices(self._format):
            if _shape_fits(npy, lib.td_level_part(layout, 0), channels):
                source = self.source(lib.td_source_over_npy, memory, npy, layout)
                return Fit(copy(self._comparison(source, part), by_columns=npy.fortran_order))
            if _shape_fits(npy, lib.td_level_part(_turned(layout), 0), channels):
                source = self.source(lib.td_source_over_npy, memory, npy, _turned(layout))
                transposed = self._comparison(self.rearranged(source, transpose=True), part)
        wanted = self._wanted(lambda part: f"has {parts.shape(part, channels)}")
        raise WrongSize(f"{name} has the shape {shape}, but {wanted}", transposed)

    def file(self, path: str) -> Fit:
        extension = os.path.splitext(path)[1].lower()
        if extension not in (".npy", ".raw"):
            raise Error(f"cannot compare with {path}; give an .npy or .raw file")
        try:
            memory = create(lib.td_memory_over_file, "td_memory", os.fsencode(path))
            self.stack.callback(lib.td_memory_destroy, memory)
            if extension == ".npy":
                return self.npy(memory, path)
            return self.memory(memory, memory.contents.size, path)
        except WrongSize:
            raise
        except Error as error:
            raise Error(f"{path}: {error}", error.code) from None

    def texture(self, other: Texture) -> Fit:
        """Another texture: the same level if it has one, or else its level 0."""
        source = other.values()
        layout = source.contents.layout
        levels = [n for n in dict.fromkeys((self._part.level, 0)) if n < layout.levels]
        transposed = None
        for level in levels if layout.format.channels == self._format.channels else ():
            whole = lib.td_level_part(layout, level)
            if _sides(whole) == _sides(self._whole):
                return Fit(self._comparison(source, copy(self._part, level=level)))
            if _sides(whole) == _sides(self._part):
                return Fit(self._comparison(source, whole))
            if _sides(lib.td_level_part(_turned(layout), level)) == _sides(self._whole):
                turned = self.rearranged(source, transpose=True)
                transposed = self._comparison(turned, copy(self._part, level=level))
        theirs = f"{size_text(lib.td_level_part(layout, levels[0]))} {format_name(layout.format)}"
        wanted = self._wanted(lambda part: f"is {size_text(part)} {format_name(self._format)}")
        raise WrongSize(f"{other.reference.name} is {theirs}, but {wanted}", transposed)
