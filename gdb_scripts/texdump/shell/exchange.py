"""Names the files through which the shell program and its debugger talk.

The shell program makes a private folder for each debugger, saves the job there, and removes the
folder in the end. The debugger saves its `Outcome` there as it goes, so that what it has found
survives if it is killed.
"""

from __future__ import annotations

import json
import pathlib
from typing import Any, NamedTuple, Sequence

#: The debugger's environment names the folder in this variable.
VARIABLE = "TEXDUMP_SHELL_FOLDER"


class Found(NamedTuple):
    """A finding of `texdump check`. It is counted at the end, from the process's counters."""

    #: The finding as it stands in the JSON report.
    data: dict[str, Any]
    #: Where in the program it happened, in words.
    place: str
    #: The index of each of the recorder's incidents that shows it.
    incidents: list[int]
    #: How often the debugger has seen it without an incident from the recorder.
    sightings: int
    #: Whether its count is of objects, as for a leak, and not of the times that it happened.
    counts_objects: bool
    #: The lines of a finding that an observation could still dismiss. They have not been printed.
    held_lines: list[str]
    #: The minor findings of a process are printed as one line, and count as one.
    is_minor: bool


class Outcome(NamedTuple):
    """How far the debugger has come. It saves one at each step."""

    #: The program's process id, or 0 until it runs.
    pid: int = 0
    finished: bool = False
    status: int = 0
    #: The signal that ended the program.
    signal: int = 0
    #: Why a dump is missing or the check has ended early. It is empty if all went well.
    problem: str = ""
    #: The remaining fields are for `texdump check`. Each finding has the fields of a Found, but
    #: comes back from JSON as a plain list.
    findings: Sequence[Any] = ()
    rank: int = 0
    #: How many textures have had their texels judged.
    examined: int = 0
    #: Why some things could not be judged.
    missed: Sequence[str] = ()
    #: The kernels of which no launch was observed, each as it stands in the JSON report.
    unobserved: Sequence[dict[str, Any]] = ()


class Exchange:
    def __init__(self, folder: str) -> None:
        self.folder = pathlib.Path(folder)
        self.job_file = self.folder / "job.json"
        self.log = self.folder / "debugger.log"
        #: The shell program creates this file to ask the debugger to detach.
        self.leave = self.folder / "leave"
        #: The debugger creates this file as it begins to detach, which must not be interrupted.
        self.leaving = self.folder / "leaving"
        #: Under `texdump check`, this file holds the td_counters that the process maps.
        self.counters = self.folder / "counters"
        #: Under `texdump trace`, the debugger adds a line to this file for each launch.
        self.launches = self.folder / "launches.jsonl"
        self._outcome = self.folder / "outcome.json"

    def save_job(self, job: dict[str, Any]) -> None:
        self.job_file.write_text(json.dumps(job))

    def job(self) -> Any:
        return json.loads(self.job_file.read_text())

    def save_outcome(self, outcome: Outcome) -> None:
        """Replaces the outcome by renaming, so that a reader never sees half of one."""
        draft = self._outcome.with_suffix(".draft")
        draft.write_text(json.dumps(outcome))
        draft.replace(self._outcome)

    def outcome(self) -> Outcome | None:
        """Returns the last saved outcome, or None if the debugger has not run texdump's code."""
        return Outcome(*json.loads(self._outcome.read_text())) if self._outcome.exists() else None
