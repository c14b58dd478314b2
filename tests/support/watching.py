"""A --kernel watch whose watcher notes each launch that it is given, with its buffers' contents."""

_WATCHER = """
import struct
from texdump.debugger.session import open_session
from texdump.debugger.watch.launches import KernelBreakpoint
from texdump.language.request import Route

class Watcher:
    condition, failures, should_stop, observes = "", 0, False, False

    def __init__(self, pattern, limit):
        self.seen, self.errors, self.limit = [], [], limit
        self.point = KernelBreakpoint(pattern, self, False)

    def route(self): return Route(waits=False)
    def condition_holds(self): return True
    def fail(self, error): self.errors.append(str(error))
    def forget(self): pass

    def words(self, given):
        whole = (each[: len(each) // 8 * 8] for each in given.arguments)
        return [word for each in whole for (word,) in struct.iter_unpack("<Q", each)]

    def values(self, given):
        with open_session(self.route()) as session:
            return [
                [session.device_bytes(word, 1)[0] for word in self.words(each) if word >> 32]
                for each in given.members or [given]
            ]

    def before(self, given):
        row = dict(
            symbol=given.symbol, index=given.index, grid=given.grid, block=given.block,
            words=self.words(given), races=given.races, notes=given.notes,
            stack=[each[:3] for each in given.stack], before=self.values(given),
            members=[[each.symbol, each.index] for each in given.members],
        )
        self.seen.append(row)

        def after():
            row["after"] = self.values(given)
            if len(self.seen) == self.limit:
                self.point.enabled = False

        return after
"""


class Watching:
    """`before` and `after` have the first byte of each buffer, for each kernel."""

    def __init__(self, debugger, pattern, skip=0, limit=0, name="watcher"):
        self._debugger, self._name = debugger, name
        debugger.python(f"{_WATCHER}\n{name} = Watcher({pattern!r}, {limit})")
        debugger.python(f"{name}.point.ignore_count = {skip}")

    def get(self, attribute):
        return self._debugger.eval(f"{self._name}.{attribute}")

    def rows(self, *keys):
        assert self.get("errors") == []
        return [tuple(each[key] for key in keys) for each in self.get("seen")]

    def counts(self):
        return self.get("point.launch_counts()")
