"""A picture in memory, for work that does not write a picture file."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator, Sequence

from .native import create, lib


@contextlib.contextmanager
def painted(source: Any, parts: Sequence[Any], options: Any) -> Iterator[tuple[Any, Any]]:
    """A `td_picture` at one pixel a texel, whatever the zoom, and a `td_stats` for each part."""
    unzoomed = lib.td_picture_options.from_buffer_copy(options)
    unzoomed.zoom = 0
    count = len(parts)
    array, levels = (lib.td_part * count)(*parts), (lib.td_stats * count)()
    picture = create(lib.td_picture_create, "td_picture", source, array, count, unzoomed, levels)
    try:
        yield picture.contents, levels
    finally:
        lib.td_picture_destroy(picture)
