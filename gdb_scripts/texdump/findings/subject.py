"""The texture under examination, and the commands that findings offer for it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..native import lib

if TYPE_CHECKING:
    from ..texture import Texture


def listed(*numbers: int) -> str:
    return ",".join(map(str, numbers))


class Subject:
    def __init__(self, texture: Texture, part: Any, stats: Any) -> None:
        self.texture = texture
        self.description = texture.description
        self.layout = texture.layout
        self.part = part
        self.stats = stats

    @property
    def type_info(self) -> Any:
        return lib.td_type_info(self.layout.format.type).contents

    @property
    def whole(self) -> Any:
        """All of the level that the part lies in."""
        return lib.td_level_part(self.layout, self.part.level)

    @property
    def is_whole(self) -> bool:
        return bool(lib.td_part_texels(self.part) == lib.td_part_texels(self.whole))

    @property
    def shows_stored_rows(self) -> bool:
        """Whether the statistics are of whole images of level 0, just as they lie in memory."""
        box = self.part.box
        return (
            self.part.level == 0
            and (box.width, box.height) == (self.layout.width, self.layout.height)
            and self.type_info.number != lib.TD_NUMBER_ENCODED
            and not (self.texture.sampled or self.texture.reinterpretation.planar)
            and not self.stats.holes
        )

    def size(self, width: int | None = None, height: int | None = None) -> str:
        """The value for --size, with the texture's own sides unless others are given."""
        sides = [width or self.layout.width, height or self.layout.height, self.layout.depth]
        axes = {lib.TD_SHAPE_1D: 1, lib.TD_SHAPE_3D: 3}.get(self.layout.shape, 2)
        return listed(*sides[:axes])

    def command(self, verb: str, *words: str, **options: object) -> str:
        """A command to type, which reads the bytes as this one did but for `options`."""
        reference, given = self.texture.reference, self.texture.reinterpretation
        name = reference.name
        if name == f"tex{reference.value}":
            name = str(reference.value)
        merged = {
            "kind": reference.kind if reference.kind != "handle" and name[0].isdigit() else None,
            "as": given.format,
            "size": given.size and listed(*given.size),
            "pitch": given.pitch,
            "planar": given.planar or None,
            "sampled": self.texture.sampled or None,
            **{key.rstrip("_"): value for key, value in options.items()},
        }
        if given.given and given.level:
            merged["level"] = given.level
        flags = [
            f"--{key}" if value is True else f"--{key} {value}"
            for key, value in merged.items()
            if value is not None
        ]
        return "`" + " ".join([verb, name, *words, *flags]) + "`"

    def look(self, **options: object) -> str:
        """The command that best shows a texture of this size."""
        layout = self.layout
        if layout.height == 1 or layout.width * layout.height * layout.depth <= 256:
            return self.command("texprint", **options)
        return self.command("texdump", "check.png", **options)
