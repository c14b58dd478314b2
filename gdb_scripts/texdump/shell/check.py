"""Runs `texdump check`, and reports what was found and how much of the program was checked.

The program runs with the recorder in it, and `supervisor` attaches a debugger to each of its
processes that uses CUDA. Those debuggers print the findings as they come. This module adds the
closing lines, the JSON report and the exit status.
"""

from __future__ import annotations

import collections
import itertools
import json
import os
import subprocess
import tempfile
from typing import Any, Iterator, Sequence

from .. import recording
from ..errors import Error
from ..language.filenames import Pattern, rank_in
from ..native import lib
from ..text import coverage
from ..text.words import counted, some_of
from . import inheritance, launch, supervisor
from .command_line import Check
from .exchange import Found, Outcome
from .supervisor import ProcessResult

_INCOMPLETE_STATUS = 1
_MOST_PIDS_NAMED = 3
_MOST_CALLS_NAMED = 8
#: A socket's path has at most 107 bytes. A temporary folder whose path is shorter than this leaves
#: room for the names that texdump adds below it.
_TEMPORARY_PATH_LIMIT = 60
_NOTHING_CHECKED = (
    "nothing was checked: no process initialised CUDA, or the recorder could not get into it, as "
    "with a setuid program; --allow-no-cuda accepts that"
)
#: What each bit of `enum td_gap` means, by its name without TD_GAP_.
_GAP_MESSAGES = {
    "NO_ROOM": "the recorder's tables were full",
    "ARGUMENTS": "the arguments of some launches could not be read, since their kernels' "
    "parameters are not known",
    "UNKNOWN_CALL": "it made a call that texdump does not know, and that may launch kernels or "
    "make handles",
    "GRAPH": "the handles in some of a graph's nodes could not be followed",
}


def _count(found: Found, counters: lib.td_counters) -> int:
    """Returns how often a finding happened.

    A call that the runtime passes on to the driver is seen both by the debugger and by the
    recorder, so this takes the larger of their counts and not the sum.
    """
    recorded = sum(max(counters.repeats[each], 1) for each in found.incidents)
    return max(found.sightings, recorded)


def _findings(process: ProcessResult) -> Iterator[Found]:
    """Yields a process's findings that no observation has dismissed, each with its final count."""
    counters = process.counters or lib.td_counters()
    for found in (Found(*each) for each in process.outcome.findings):
        left = [each for each in found.incidents if not counters.is_dismissed[each]]
        if left or not found.held_lines:
            count = _count(found._replace(incidents=left), counters)
            yield found._replace(data={**found.data, "count": count})


def _incomplete_reasons(process: ProcessResult) -> list[str]:
    """Lists the reasons why a process has not been checked in full."""
    outcome, counters = process.outcome, process.counters
    reasons = [outcome.problem] if outcome.problem else []
    if counters and not (counters.is_shared or reasons):
        reasons.append("it ended before the check began, or cannot open files of texdump's")
    gaps = counters.gaps if counters else 0
    reasons += [
        words for name, words in _GAP_MESSAGES.items() if gaps & getattr(lib, "TD_GAP_" + name)
    ]
    return [*reasons, *outcome.missed]


def _problems(processes: Sequence[ProcessResult], check: Check) -> list[str]:
    """Lists why the check is incomplete, with one line for all processes that share a reason."""
    if not processes and not check.allows_no_cuda:
        return [_NOTHING_CHECKED]
    pids = collections.defaultdict(list)
    for process in processes:
        for reason in _incomplete_reasons(process):
            pids[reason].append(str(process.pid))
    return [
        f"process{'es' * (len(some) > 1)} {some_of(some, _MOST_PIDS_NAMED)}: {reason}"
        for reason, some in pids.items()
    ]


def _unobserved(processes: Sequence[ProcessResult]) -> list[dict[str, Any]]:
    """Lists the kernels that were not observed, once for all processes that share the reason."""
    merged: dict[object, dict[str, Any]] = {}
    for kernel in (kernel for each in processes for kernel in each.outcome.unobserved):
        entry = merged.setdefault((kernel["symbol"], kernel["reason"]), {**kernel, "launches": 0})
        entry["launches"] += kernel["launches"]
    return list(merged.values())


def _report(processes: Sequence[ProcessResult], check: Check) -> dict[str, Any]:
    all_counters, problems = (
        [each.counters for each in processes if each.counters],
        _problems(processes, check),
    )
    return {
        "findings": [found.data for each in processes for found in _findings(each)],
        "complete": not problems,
        "problems": problems,
        "coverage": {
            "launches": sum(each.launches for each in all_counters),
            "observed": sum(each.coverage.observed for each in all_counters),
            "textures": sum(each.textures for each in all_counters),
            "examined": sum(each.outcome.examined for each in processes),
            "unobserved": _unobserved(processes),
        },
    }


def _write_reports(
    pattern: Pattern, processes: list[ProcessResult], check: Check, pid: int
) -> None:
    """Writes one report for each path that the pattern gives to the processes.

    If no process has used CUDA, it writes one report, named with the program's own `pid`.
    """
    by_path = collections.defaultdict(list)
    for each in processes:
        rank = each.outcome.rank or rank_in(os.environb)
        by_path[pattern.path({"pid": each.pid, "rank": rank})].append(each)
    only = pattern.path({"pid": pid, "rank": rank_in(os.environb)})
    for path, some in by_path.items() or [(only, [])]:
        content = json.dumps(_report(some, check)).encode() + b"\n"
        lib.td_file_write_bytes(os.fsencode(path), content, len(content))


def _closing_lines(processes: Sequence[ProcessResult], report: dict[str, Any]) -> Iterator[str]:
    all_found = [found for each in processes for found in _findings(each)]
    yield from (line for found in all_found for line in found.held_lines)
    for found in all_found:
        if found.data["count"] > 1 and not found.counts_objects:
            # Every failed call is counted, but only some launches are observed.
            bound = "" if "failed" in found.data["stacks"] else "at least "
            yield f"[{found.data['id']}] {found.place} happened {bound}{found.data['count']} times"
    names = b" ".join(each.counters.unknown_calls for each in processes if each.counters).decode()
    if names.split():
        yield (
            "note: texdump does not know "
            f"{some_of(sorted(set(names.split())), _MOST_CALLS_NAMED)}, "
            "so it drew no conclusion across such a call"
        )
    yield from coverage.notes(report["coverage"]["unobserved"])
    yield from (f"texdump: {problem}" for problem in report["problems"])
    severities: dict[str, int] = collections.Counter()
    for process in processes:
        for found in _findings(process):
            severities[found.data["severity"]] += not found.is_minor
        severities["note"] += any(found.is_minor for found in _findings(process))
    totals = [counted(severities[n], n) for n in ("error", "warning", "note") if severities[n]]
    launches, observed, examined = (
        report["coverage"][key] for key in ("launches", "observed", "examined")
    )
    yield (
        f"texdump check: {launches:,} launch{'es' * (launches != 1)} ({observed:,} observed), "
        f"{examined:,} texture{'s' * (examined != 1)} examined; "
        f"{', '.join(totals) or 'no findings'}{'' if report['complete'] else '; incomplete'}"
    )


def _unknown_id_notes(suppressed: Sequence[str]) -> Iterator[str]:
    """An unknown id fails nothing, since a script may also serve another version of texdump."""
    rows = itertools.takewhile(bool, map(lib.td_finding_id_at, itertools.count()))
    ids = {each.decode() for each in rows if each}
    for unknown in (each for each in dict.fromkeys(suppressed) if each not in ids):
        import difflib

        (nearest,) = difflib.get_close_matches(unknown.lower(), ids, 1, 0)
        yield (
            f"note: --suppress {unknown} leaves out nothing, since no finding has that id; "
            f"did you mean {nearest}?"
        )


def _supervise(check: Check, loader: str) -> tuple[subprocess.Popen[bytes], list[ProcessResult]]:
    executable, arguments = launch.executable_of(check.program)
    # The socket's path must be short, and free of colons, at which the recorder splits its
    # variables.
    usual = tempfile.gettempdir()
    parent = (
        usual if len(os.fsencode(usual)) < _TEMPORARY_PATH_LIMIT and ":" not in usual else "/tmp"
    )
    with tempfile.TemporaryDirectory(prefix="texdump-", dir=parent) as folder:
        server = supervisor.Supervisor(check, loader, folder)
        program = subprocess.Popen(
            arguments,
            executable=executable,
            env=recording.added(inheritance.environment(), {"TEXDUMP_CHECK": server.socket_path}),
            close_fds=False,
            preexec_fn=server.relay.unblock,
        )
        return program, server.serve(program)


def run(check: Check, loader: str) -> Outcome:
    pattern = Pattern(check.report).for_each_rank(os.environb) if check.report else None
    if pattern and not pattern.placeholders <= {"pid", "rank"}:
        raise Error("--report takes only the placeholders {pid} and {rank}")
    for note in _unknown_id_notes(check.suppressed) if check.suppressed else ():
        launch.print_stderr(note)
    program, processes = _supervise(check, loader)
    report = _report(processes, check)
    for line in _closing_lines(processes, report):
        launch.print_stderr(line)
    if pattern:
        _write_reports(pattern, processes, check, program.pid)
    # A negative return code is the signal that ended the program.
    status = max(program.returncode, 0)
    if check.error_status and any(each["severity"] != "note" for each in report["findings"]):
        status = check.error_status
    elif not status and not report["complete"]:
        status = check.error_status or _INCOMPLETE_STATUS
    return Outcome(0, True, status, max(-program.returncode, 0))
