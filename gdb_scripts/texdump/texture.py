"""One texture at one stop: its description, and the ways to read it."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from . import footprint
from .errors import Error
from .native import create, lib
from .request import Reference, Reinterpretation
from .reshape import Reshaped, reshape

if TYPE_CHECKING:
    from .session import Session


class Texture:
    """It, and the sources that it gives out, last as long as its session."""

    def __init__(
        self, session: Session, reference: Reference, description: Any, how: Reinterpretation
    ) -> None:
        self._session = session
        self.reference = reference
        self.description = description
        self.reinterpretation = how
        self.sampled = session.route.sampled
        self._reshaped: Reshaped | None = None
        if description.storage != lib.TD_STORAGE_FREED and (
            how.given or not description.layout.width
        ):
            if self.sampled:
                raise Error("--sampled reads a texture as its sampler does, not as other bytes")
            self._reshaped = reshape(description, how, reference.size)
        self.reinterpreted = self._reshaped is not None
        #: As the user sees it: through any view, --as or --size. Its format may be encoded.
        self.layout = self._reshaped.layout if self._reshaped else description.layout

    @property
    def pitch(self) -> int:
        """Bytes from one row to the next in `memory()`."""
        if self._reshaped:
            return self._reshaped.pitch
        if self.description.resource == lib.TD_RESOURCE_PITCH2D:
            return int(self.description.pitch)
        return int(lib.td_row_bytes(self.layout.format, self.layout.width))

    def values(self) -> Any:
        """A td_source of numbers: decoded if need be, and sampled under --sampled."""
        return self._sampled if self.sampled else self.unsampled_values()

    def unsampled_values(self) -> Any:
        if self._reshaped or lib.td_values_are_stored(self.description):
            return self.stored()
        return self._decoded

    def stored(self) -> Any:
        """A td_source of the stored bytes, in `layout`."""
        return self._reinterpreted if self._reshaped else self._original

    def memory(self) -> Any:
        """A td_memory: up to the allocation's end, or one level of an array, tightly packed."""
        return self._memory

    def fetch(self, point: Any) -> Any:
        """The td_fetched that the program's sampler gives for a td_point."""
        self._session.settle(self.description)
        fetched = lib.td_fetched()
        lib.td_fetch(self._session.target, self.description, point, fetched)
        return fetched

    def sampled_level(self, level: int) -> float:
        """The level that the program's sampler reaches when asked for this one."""
        return footprint.reached_level(self.description, level)

    def _own(self, function: Any, struct: str, *arguments: Any) -> Any:
        opened = create(function, struct, *arguments)
        self._session.cleanup.callback(getattr(lib, struct + "_destroy"), opened)
        return opened

    def _open(self, function: Any, struct: str, *arguments: Any) -> Any:
        self._session.settle(self.description)
        return self._own(function, struct, self._session.target, self.description, *arguments)

    @functools.cached_property
    def _original(self) -> Any:
        return self._open(lib.td_open_stored, "td_source")

    @functools.cached_property
    def _decoded(self) -> Any:
        return self._open(lib.td_open_values, "td_source", False)

    @functools.cached_property
    def _sampled(self) -> Any:
        return self._open(lib.td_open_values, "td_source", True)

    @functools.cached_property
    def _memory(self) -> Any:
        flat = self.description.resource in (lib.TD_RESOURCE_LINEAR, lib.TD_RESOURCE_PITCH2D)
        if flat and not (self._reshaped and self._reshaped.unpadded):
            return self._open(lib.td_open_memory, "td_memory")
        level = self.reinterpretation.level if self._reshaped else 0
        return self._own(lib.td_memory_over_source, "td_memory", self._original, level)

    @functools.cached_property
    def _reinterpreted(self) -> Any:
        planar = self.reinterpretation.planar
        arguments = (self._memory, self.layout, self.pitch, planar)
        return self._own(lib.td_source_over_memory, "td_source", *arguments)
