"""Checks that commands leave the program and the debugger as they were."""

import contextlib
import difflib

_QUESTIONS = """
import contextlib
level = gdb.selected_frame().level()
print(level)
gdb.execute("maintenance flush register-cache", to_string=True)
for command in {commands!r}:
    with contextlib.suppress(gdb.error):
        print(gdb.execute(command, to_string=True))
    gdb.execute(f"frame {{level}}", to_string=True)  # `info cuda` goes back to the innermost
print(gdb.selected_thread().num)
for task in sorted(__import__("glob").glob(f"/proc/{{gdb.selected_inferior().pid}}/task/*/status")):
    with contextlib.suppress(OSError), open(task) as rows:
        if next(rows).split()[1:] != ["texdump"]:  # the agent's own
            print([row for row in rows if row.startswith(("Sig", "ShdPnd")) and "SigQ" not in row])
"""
_STATE = (
    "cuda kernel block thread",
    "info cuda warps",
    "frame",
    "info all-registers",
    "output $_siginfo",
    "output *(int *)&errno",
    "info breakpoints",
    "show values",
    "show language",
    "show may-call-functions",
    "show scheduler-locking",
    "python print(gdb.parameter('remote thread-events-packet'))",
    "show cuda api_failures",
    "show cuda driver_logs",
    "show cuda device_resume_on_cpu_dynamic_function_call",
)


@contextlib.contextmanager
def nothing_moves(debugger, *counters):
    """`counters` are expressions that running threads or kernels would change."""
    commands = [*_STATE, *(f"output {counter}" for counter in counters)]
    for counter in counters:
        debugger.value(counter)
    before = debugger.python(_QUESTIONS.format(commands=commands))
    yield
    after = debugger.python(_QUESTIONS.format(commands=commands))
    assert after == before, "\n".join(difflib.unified_diff(before.splitlines(), after.splitlines()))
