"""The files through which the shell program and its debugger talk, in a private folder."""

from __future__ import annotations

import json
import pathlib
from typing import Any, NamedTuple, Sequence

#: The debugger's environment names the folder in this variable.
VARIABLE = "TEXDUMP_SHELL_FOLDER"


class Found(NamedTuple):
    """A finding of `texdump check`. It is counted at the end, from the process's counters."""

    #: As the report has it.
    data: dict[str, Any]
    place: str
    #: The recorder's incidents that show it; None for each one that counts only once.
    incidents: list[int | None]
    #: How often the debugger has seen it by itself.
    sightings: int
    #: Whether its count is of objects, as for a leak, and not of the times that it happened.
    counts_objects: bool


class Outcome(NamedTuple):
    """How far the debugger has come. It saves one at each step."""

    #: The program's, once it runs.
    pid: int = 0
    finished: bool = False
    status: int = 0
    #: The signal that ended the program.
    signal: int = 0
    #: Why the dumps are not all there.
    problem: str = ""
    #: The rest is of `texdump check`. Each of these has the fields of a Found.
    findings: Sequence[Any] = ()
    rank: int = 0
    #: How many textures have had their texels judged.
    examined: int = 0
    #: Why some things could not be judged.
    missed: Sequence[str] = ()


class Exchange:
    def __init__(self, folder: str) -> None:
        self.folder = pathlib.Path(folder)
        self.job_file = self.folder / "job.json"
        self.log = self.folder / "debugger.log"
        #: Exists once the user has asked to detach.
        self.leave = self.folder / "leave"
        #: Exists once the debugger is detaching, which must not be interrupted.
        self.leaving = self.folder / "leaving"
        #: Under `texdump check`, the process's td_counters.
        self.counters = self.folder / "counters"
        self._outcome = self.folder / "outcome.json"

    def save_job(self, job: dict[str, Any]) -> None:
        self.job_file.write_text(json.dumps(job))

    def job(self) -> Any:
        return json.loads(self.job_file.read_text())

    def save_outcome(self, outcome: Outcome) -> None:
        draft = self._outcome.with_suffix(".draft")
        draft.write_text(json.dumps(outcome))
        draft.replace(self._outcome)

    def outcome(self) -> Outcome | None:
        """None if the debugger has not run any of our Python."""
        return Outcome(*json.loads(self._outcome.read_text())) if self._outcome.exists() else None
