"""The part of `texdump check` that runs in the debugger, at the stops in a checked process.

`checker` has the recorder's incidents judged and reports the findings. `runtime_calls` adds the
failed calls that the recorder cannot see.
"""
