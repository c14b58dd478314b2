"""Writes a trace's page: index.html, and under page/ the pictures that it loads when it needs them.

index.html is the viewer, which starts in trace.js, followed by records. Each record is appended
after the files that it names, and the viewer leaves out one that is cut short. So the page opens at
any moment, up to the last whole launch.
"""

from __future__ import annotations

import os
import pathlib
from typing import Any, Sequence

from ..native import lib
from . import markup
from .store import Store

PAGE_NAME = "index.html"
_PHASES = ("before", "after")


class TracePage:
    """Takes the records of trace.json one by one. After an Error or OSError the page is whole."""

    def __init__(
        self, folder: pathlib.Path, command: Sequence[str], against: pathlib.Path | None
    ) -> None:
        self._folder, self._against = folder, against
        self._path = str(folder / PAGE_NAME)
        start = {
            "command": list(command),
            "against": str(against) if against else None,
            "pieceBytes": lib.TD_PIECE_BYTES,
        }
        content = markup.head("trace") + markup.record_element("start", start)
        lib.td_file_write_bytes(os.fsencode(self._path), content, len(content))
        self._store = Store(folder / "page")

    def add(self, launch: dict[str, Any]) -> None:
        """Adds one launch, whose .npy files exist."""
        compared = launch.get("against") or {}
        others = {each["name"]: each for each in compared.get("images", ())}
        # What this launch left alone is shown only if the other run's has changed it.
        untouched = launch.get("untouched", ())
        missed = [each for each in untouched if others.get(each["name"], {}).get("differs_after")]
        images = [self._image(e, others.get(e["name"])) for e in (*launch["images"], *missed)]
        record = {**launch, "images": images, "files": self._store.new_entries}
        record["untouched"] = [each["name"] for each in untouched]
        record["against"] = {**compared, "images": None} if compared else None
        # A browser would round a 64-bit number.
        record["scalars"] = [{**each, "value": str(each["value"])} for each in launch["scalars"]]
        markup.append(self._path, [markup.record_element("launch", record)])
        self._store.new_entries.clear()

    def finish(self, summary: dict[str, Any]) -> None:
        """Adds what is known only at the end: the keys of trace.json other than "launches"."""
        markup.append(self._path, [markup.record_element("summary", summary)])

    def _image(self, image: dict[str, Any], other: dict[str, Any] | None) -> dict[str, Any]:
        """Returns the record with a number for each path, and the other run's under "other"."""
        axes = image.get("axes") or ()
        result = {**image, **self._own_files(image, axes), "other": None}
        result["raw"] = self._own_files(image["raw"], ["x"]) if image.get("raw") else None
        if other and self._against:
            result["other"] = {**other, **dict.fromkeys(_PHASES)}
            for phase in filter(other.get, _PHASES):
                may_be_equal = image.get(phase) and not other.get(f"differs_{phase}")
                twin = self._folder / image[phase] if may_be_equal else None
                result["other"][phase] = self._store.add(self._against / other[phase], axes, twin)
        return result

    def _own_files(self, paths: dict[str, Any], axes: Sequence[str]) -> dict[str, int | None]:
        return {
            phase: self._store.add(self._folder / paths[phase], axes) if paths.get(phase) else None
            for phase in _PHASES
        }
