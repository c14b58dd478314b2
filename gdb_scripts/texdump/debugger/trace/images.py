"""Makes the records of one launch's images, and has their texels stored."""

from __future__ import annotations

import contextlib
import functools
from typing import Any, Iterator

from ...errors import Error
from ...native import enum_name, lib
from ...native.texture import Given, Reference, Texture
from ...text import as_json, shapes
from ...text.words import format_name
from ...trace.folder import is_packed
from ..history import journal
from ..kernel.step import Step
from ..session import Session
from .files import DiskFull, Files, NoRoom
from .observed import Observation

_PHASES = ("before", "after")


class Image:
    """One use of a launch. Its `record` is what trace.json has."""

    def __init__(self, reference: Reference) -> None:
        given = reference.given or Given(None, 0, False)
        self.reference = reference
        self.findings: list[dict[str, Any]] = []
        self.record: dict[str, Any] = {
            "name": reference.name,
            "object": "pointer" if reference.kind == "pointer" else "texture",
            "handle": reference.value if reference.kind == "handle" else None,
            "basis": given.basis,
            "may_write": given.may_write,
            "is_table": given.is_table,
            "written": False,
            "nan": dict.fromkeys(_PHASES, 0),
            "shape_is_inferred": False,
            "is_cut": False,
            **dict.fromkeys(("format", "shape_from", "shape", "axes", "memory", "offset")),
            **dict.fromkeys(("strides", "before", "after", "raw", "error")),
            **dict.fromkeys(("sampler", "levels", "regions")),
        }

    def observe(self, regions: dict[str, Any] | None) -> None:
        if regions:
            self.record.update(regions=regions, may_write=bool(regions["written"]))
        if regions and any(regions.values()):
            self.record["basis"] = "observed"

    @property
    def is_untouched(self) -> bool:
        regions = self.record["regions"]
        return bool(regions) and not any(regions.values()) and not self.record["written"]

    def describe(self, texture: Texture) -> None:
        native, description, layout = texture.native, texture.description, texture.values().layout
        part, steps = lib.td_level_part(layout, 0), native.strides
        axes = (
            ("layer", part.layers, steps.image),
            ("face", part.faces, steps.image),
            ("z", part.box.depth, steps.image),
            ("y", part.box.height, steps.y),
            ("x", part.box.width, steps.x),
        )
        shown = [a for a in axes if part.axes & getattr(lib, f"TD_AXIS_{a[0].upper()}") or a[1] > 1]
        shown += [("channel", layout.format.channels, steps.channel)] * (layout.format.channels > 1)
        names, lengths, strides = map(list, zip(*shown))
        key = lib.td_memory_key_of(native)
        # Decoded values do not lie in memory as they lie in the file.
        is_plain = not key.is_array and bytes(layout.format) == bytes(texture.texel_format)
        self.record.update(
            object=enum_name("TD_OBJECT_", description.object),
            format=format_name(texture.texel_format),
            shape_from=texture.reference.shape_from or None,
            shape_is_inferred=shapes.is_inferred(texture.reference.shape_from),
            is_cut=bool(texture.reference.doubt) and texture.reference.shape_from != "type",
            sampler=as_json.sampler_of(description) if description.has_sampler else None,
            levels=layout.levels,
            shape=lengths,
            axes=names,
            memory=f"array {key.start:#x}" if key.is_array else "linear",
            offset=description.address + steps.offset if is_plain else None,
            strides=strides if is_plain else None,
        )


class Images:
    """The images of one launch. Textures are stored at once, and buffers when they have a shape."""

    def __init__(self, step: Step, files: Files) -> None:
        self._step, self._files = step, files
        self.images = [Image(each) for each in step.references]
        self.notes: list[str] = []
        #: If the trace can take no more launches, this says why.
        self.ending: Error | None = None

    @contextlib.contextmanager
    def _noting_errors(self, image: Image) -> Iterator[None]:
        try:
            yield
        except (NoRoom, DiskFull) as error:
            image.record["error"], self.ending = str(error), self.ending or error
        except Error as error:
            image.record["error"] = str(error)

    def _store(self, session: Session, reference: Reference, phase: str, judge: bool) -> None:
        image = self._image(reference)
        with self._noting_errors(image):
            with journal.explaining(session.target, reference):
                texture = session.find(reference)
            lib.td_texture_select(texture.native, lib.td_selection())
            texture.kernel_of = functools.partial(journal.kernel_of, session.target)
            image.describe(texture)
            is_as_kept = image.record["offset"] == reference.value and not reference.bgr
            stored = self._files.store(texture, judge, is_as_kept and is_packed(image.record))
            image.record[phase], image.record["nan"][phase] = stored.path, stored.nan
            known = [each["id"] for each in image.findings]
            image.findings += (
                {**each, "image": reference.name}
                for each in stored.findings
                if each["id"] not in known
            )
            self._store_padding(session, texture, phase)
            self.notes += filter(None, [reference.doubt])

    def _image(self, reference: Reference) -> Image:
        return self.images[reference.position or 0]

    def _store_padding(self, session: Session, texture: Texture, phase: str) -> None:
        """If an inferred shape leaves bytes out or reorders them, stores them as they lie."""
        reference, record = texture.reference, self._image(texture.reference).record
        if not (record["shape_is_inferred"] and reference.size) or is_packed(record):
            return
        byte = lib.td_format(lib.TD_TYPE_UINT8, 1)
        bytes_ = lib.td_typed(byte, rank=1, extents=(reference.size,), strides=(1,))
        flat = session.find(reference._replace(typed=bytes_))
        lib.td_texture_select(flat.native, lib.td_selection())
        record["raw"] = record["raw"] or dict.fromkeys(_PHASES)
        record["raw"][phase] = self._files.store(flat, judge=False, is_as_kept=True).path

    def before(self, session: Session) -> None:
        """Stores the textures and surfaces. What a kernel may overwrite is judged afterwards."""
        for each in self._step.handles().references:
            self._store(session, each, "before", not self._image(each).record["may_write"])

    def buffers_before(self, session: Session) -> None:
        for each in self._step.buffers_before().references:
            self._store(session, each, "before", not self._image(each).record["may_write"])

    def after(self, session: Session) -> None:
        """Stores every image again, since a kernel may write it by a way that is not seen."""
        uses = self._step.after().references
        for each in sorted(uses, key=lambda each: not self._image(each).record["may_write"]):
            record = self._image(each).record
            if record["error"] and not self.ending:
                continue
            # A surface was not judged before the kernel, even if that has only read it.
            is_surface = record["object"] == "surface"
            self._store(session, each, "after", record["may_write"] or is_surface)
            # A texture over a surface that is written stays an input.
            has_changed = any(map(_has_changed, filter(None, (record, record["raw"]))))
            record["written"] = has_changed and (
                record["may_write"] or not self._shares_written(record)
            )

    def observe(self, observation: Observation) -> None:
        """Takes what the kernel did to each image, in place of what its types allow."""
        for each in self._step.references:
            self._image(each).observe(observation.regions(each))

    def add_unlisted(self, session: Session, observation: Observation) -> None:
        """Stores the textures that only the observation has found, as they are after the kernel."""
        for each in observation.unlisted():
            reference = each._replace(position=len(self.images))
            image = Image(reference)
            self.images.append(image)
            image.observe(observation.regions(reference))
            self._store(session, reference, "after", judge=True)
            if observation.reads_only(reference):
                image.record["before"] = image.record["after"]
                image.record["nan"]["before"] = image.record["nan"]["after"]

    def name_of(self, description: lib.td_description) -> str | None:
        """Returns the name of the image that is this texture, or the first in this allocation."""
        is_buffer = description.object == lib.TD_OBJECT_POINTER
        values = range(
            description.handle, description.handle + (description.capacity if is_buffer else 1)
        )
        for each in self.images:
            if (each.reference.kind == "pointer") == is_buffer and each.reference.value in values:
                return each.reference.name
        return None

    def records(self) -> dict[str, Any]:
        """Returns the keys "images" and "untouched" of the launch's record."""
        return {
            "images": [each.record for each in self.images if not each.is_untouched],
            "untouched": [each.record for each in self.images if each.is_untouched],
        }

    def findings(self) -> list[dict[str, Any]]:
        return [found for each in self.images if not each.is_untouched for found in each.findings]

    def _shares_written(self, record: dict[str, Any]) -> bool:
        written = (each.record for each in self.images if each.record["written"])
        return any(_overlap(record, other) for other in written)


def _has_changed(paths: dict[str, Any]) -> bool:
    return bool(paths["before"] and paths["after"] and paths["before"] != paths["after"])


def _span(record: dict[str, Any]) -> range:
    """Returns the addresses from an image's first number to just past the start of its last."""
    reach = sum((length - 1) * step for length, step in zip(record["shape"], record["strides"]))
    return range(record["offset"], record["offset"] + reach + 1)


def _overlap(one: dict[str, Any], other: dict[str, Any]) -> bool:
    if one["memory"] != other["memory"]:
        return False
    if one["strides"] is None or other["strides"] is None:
        return True
    first, second = _span(one), _span(other)
    return first.start < second.stop and second.start < first.stop
