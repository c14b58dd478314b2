"""How often an upload's source pitch is blamed, rightly and wrongly. Needs no GPU."""

from collections import Counter, defaultdict

from support import corpus
from support.corpus import uploads
from support.debugger import Debugger

CASES = {"mistakes": 500, "correct": 1000}


def _shares(counts):
    total = sum(counts.values())
    return ", ".join(f"{count / total:.2%} {name}" for name, count in sorted(counts.items()))


def run(bench):
    for name in corpus.SETS:
        for group, count in CASES.items():
            kinds, debugger = defaultdict(Counter), Debugger("gdb", bench.directory, True)
            for kind, outcome in uploads.outcomes(debugger, group, name, count):
                kinds[kind][outcome] += 1
            debugger.close()
            for kind, counts in sorted(kinds.items()):
                print(f"  {kind}: {_shares(counts)}")
            total = _shares(sum(kinds.values(), Counter()))
            bench.note(f"Source pitches, {count:,} {group}, {name}", "gdb", total)
