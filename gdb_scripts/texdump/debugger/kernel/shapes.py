"""Gives each of a launch's buffers a format, a shape and an end, so that it is a picture."""

from __future__ import annotations

from typing import Mapping, NamedTuple, Sequence

from ...native.texture import Reference
from ..session import Session
from .launch import Launch


class Contents(NamedTuple):
    """A buffer's window as it was before the kernel, and as it is after it."""

    before: memoryview
    after: memoryview


class Shapes:
    """Shapes the buffers of one launch after another. A watch keeps one for all its hits."""

    def windows(
        self, session: Session, launch: Launch, references: Sequence[Reference]
    ) -> list[int]:
        """Returns how many bytes each buffer can have at most, and 0 for every other reference."""
        return [(each.size or 0) * (each.kind == "pointer") for each in references]

    def shaped(
        self,
        session: Session,
        launch: Launch,
        references: Sequence[Reference],
        contents: Mapping[int, Contents] | None = None,
    ) -> list[Reference]:
        """Returns the references, each buffer with its `typed`, `size` and `shape_from`.

        If the kernel has run, `contents` has each buffer's window, by its index in `references`.
        """
        return list(references)
