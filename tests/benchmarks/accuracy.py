"""How the findings do on the corpus. Needs no GPU."""

from collections import Counter, defaultdict

from support import corpus

CASES = 5200  # of mistakes, and of healthy textures, in each set
OUTCOMES = ("right", "second", "wrong", "missed")


def _shares(counts, names):
    total = sum(counts.values())
    return ", ".join(f"{counts[name] / total:.2%} {name}" for name in names)


def judge(bench, name):
    mistakes, healthy = defaultdict(Counter), defaultdict(Counter)
    for number in range(CASES):
        case = corpus.mistake(name, number)
        mistakes[case.kind][corpus.outcome(case)] += 1
        case = corpus.healthy_case(name, number)
        healthy[case.kind]["warned" if corpus.warnings(case.open().records()) else "quiet"] += 1
    for what, kinds, names in (("mistakes", mistakes, OUTCOMES), ("healthy", healthy, ["warned"])):
        for kind, counts in kinds.items():
            print(f"  {kind}: {_shares(counts, names)}")
        total = sum(kinds.values(), Counter())
        bench.note(f"Findings, {CASES:,} {what}, {name}", "No debugger", _shares(total, names))


def run(bench):
    for name in corpus.SETS:
        judge(bench, name)
