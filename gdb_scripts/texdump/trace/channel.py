"""Carries a trace's records from the debugger to the shell program, as lines of JSON in a file."""

from __future__ import annotations

import json
import pathlib
from typing import IO, Any, Dict, NamedTuple

from ..text.output import strict

#: This is a launch, or a part of one, as docs/json.md describes it.
Record = Dict[str, Any]
#: A launch's record has at most this many scalars.
MOST_SCALARS = 64


class TraceJob(NamedTuple):
    """What the debugger is asked to keep."""

    folder: str
    skip: int
    limit: int
    #: The most bytes of texels.
    room: int
    #: Without the recorder, the launches after the last that is kept are not counted.
    is_recorded: bool
    observes: bool


class Sender:
    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def send_launch(self, launch: Record) -> None:
        self._send({"launch": launch})

    def send_end(self, summary: Record) -> None:
        self._send({"end": summary})

    def _send(self, message: Record) -> None:
        print(json.dumps(strict(message)), file=self._file, flush=True)


class Receiver:
    def __init__(self, path: pathlib.Path) -> None:
        self._path, self._position = path, 0
        #: What the debugger has sent at its end, if it has come so far.
        self.end: Record | None = None

    def next_launch(self) -> Record | None:
        """Returns None if no further launch has arrived whole."""
        if not self._path.exists():
            return None
        with self._path.open("rb") as file:
            file.seek(self._position)
            line = file.readline()
        if not line.endswith(b"\n"):
            return None
        self._position += len(line)
        message = json.loads(line)
        self.end = message.get("end")
        launch: Record | None = message.get("launch")
        return launch
