"""Reading recorded stacks and the reports of `texdump check`."""

import json

from . import machine

SHELL = machine.BUILD / "texdump"


def marks(source):
    """Gives the comment on the outermost line of a stack that has one in this program."""
    lines = (machine.ROOT / "tests" / "programs" / source).read_text().splitlines()
    opening = "// " if source.endswith(".cu") else "/* "

    def mark(stack):
        own = (lines[each["line"] - 1] for each in stack if (each["file"] or "").endswith(source))
        comments = [line.partition(opening)[2].replace(" */", "") for line in own]
        return next(filter(None, reversed(comments)), None)

    return mark


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def check(run_program, tmp_path, *command, options=()):
    """For a check that must be complete: the finished process, and its report's findings."""
    result = run_program(SHELL, "check", "--report", "report.json", *options, "--", *command)
    assert "Traceback" not in result.stderr and "texdump:" not in result.stderr, result.stderr
    assert report_in(tmp_path)["complete"]
    return result, report_in(tmp_path)["findings"]


def outline(findings, mark):
    """Each as its id, severity, count, and the marks of its stacks."""
    return [
        (
            each["id"],
            each["severity"],
            each["count"],
            {what: mark(stack) for what, stack in each["stacks"].items() if mark(stack)},
        )
        for each in findings
    ]
