"""What looks wrong with a texture, and what would settle it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Callable, Iterable, NamedTuple

from . import arrangement, contents, memory, sampler
from .subject import Subject

if TYPE_CHECKING:
    from ..texture import Texture


class Finding(NamedTuple):
    id: str
    #: "error", "warning" or "note".
    severity: str
    message: str


class Check(NamedTuple):
    id: str
    severity: str
    needs_texels: bool
    messages: Callable[[Subject], Iterable[str]]


CHECKS = (
    Check("memory-freed", "error", False, memory.freed),
    Check("overrun", "error", False, memory.overrun),
    Check("non-finite", "warning", True, contents.non_finite),
    Check("empty-tail", "warning", True, arrangement.empty_tail),
    Check("row-stride", "warning", True, arrangement.row_stride),
    Check("mixed-address-modes", "warning", False, sampler.mixed_address_modes),
    Check("empty-mip-levels", "warning", True, contents.empty_mip_levels),
    Check("no-promotion", "warning", False, sampler.no_promotion),
    Check("constant", "note", True, contents.constant),
    Check("packed-rgb", "note", True, arrangement.packed_rgb),
    Check("sparse-holes", "note", True, contents.sparse_holes),
    Check("ignored-setting", "note", False, sampler.ignored_settings),
)


def check(
    texture: Texture, part: Any = None, stats: Any = None, notes: bool = True
) -> list[Finding]:
    """The findings, gravest first. Those that need texels also need a part and its statistics."""
    has_texels = part is not None and stats is not None and stats.channels > 0
    subject = Subject(texture, part, stats)
    return [
        Finding(row.id, row.severity, message)
        for row in CHECKS
        if (has_texels or not row.needs_texels) and (notes or row.severity != "note")
        for message in row.messages(subject)
    ]
