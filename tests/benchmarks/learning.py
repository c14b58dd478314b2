"""What it costs to learn a profile, and to use one from the cache."""

import os
import statistics
import time

from measure import duration
from support import machine
from support.scene import Texture
from texdump.native import lib

#: Opening a target reads the profile and finds the contexts by it, and does little else.
_OPENING = """
def opening():
    import time
    from texdump.debugger import session
    from texdump.native import lib
    arguments = session.callbacks(), session.current_stop(), lib.td_options(timeout=5)
    start = time.perf_counter()
    lib.td_target_destroy(lib.td_target_open(*arguments))
    return time.perf_counter() - start
"""


def run(bench):
    os.environ["XDG_CACHE_HOME"] = bench.environment()["XDG_CACHE_HOME"]
    options = lib.td_options(timeout=5, helper_path=bytes(machine.BUILD / "lib" / "texdump-helper"))
    times = []
    for _ in range(bench.repeats):
        start = time.perf_counter()
        parts = lib.td_profile_renew(options, b"libcuda.so.1").parts
        times.append(time.perf_counter() - start)
        assert parts == (1 << lib.TD_PROFILE_PART_COUNT) - 1
    bench.note("Learning a profile", "No debugger", duration(statistics.median(times)))
    for name in bench.debuggers:
        extra = []
        for _ in range(bench.repeats):
            with bench.debugger(name) as debugger:
                debugger.scene([Texture()]).python(_OPENING)
                extra.append(debugger.eval("opening() - opening()"))
                debugger.finish()
        bench.note(
            "A cached profile, at the first command", name, duration(statistics.median(extra))
        )
