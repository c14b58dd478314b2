"""The rules for rejections, with the driver and the runtime as the oracle."""

import collections

import pytest

_OUT_OF_MEMORY = 2
_JUDGE = """
from texdump.debugger.session import any_session
from texdump.native import enum_name, lib
from texdump.text import rejections

def argument(word):
    return None if word == "none" else bytes.fromhex(word[1:]) if word[0] == "x" else int(word)

def judge(first):
    with any_session() as session:
        for line in open("calls.txt").read().splitlines()[first:]:
            name, result, words, label = line.split("|")
            function = getattr(lib, f"td_{name}_rejection")
            found = function(session.target, 0, *map(argument, words.split()))
            rule = enum_name("TD_REJECT_", found.rule or found.doubt)
            rule = f"{rule}({found.field.decode()}) in {name}"
            level = "sure" if found.rule else "doubt" if found.doubt else "none"
            assert not found.unchecked, label
            yield level, rule, int(result), label, rejections.message(found)
"""


def disagreements(calls):
    """A line for each rule that the results contradict, with the calls and their error codes."""
    wrong, doubted = collections.defaultdict(list), collections.defaultdict(list)
    for level, rule, result, label, _ in calls:
        if level == "sure" and not result:
            wrong[f"SUCCEEDED despite {rule}"].append(label)
        elif level == "none" and result not in (0, _OUT_OF_MEMORY):
            wrong[f"FAILED with {rule}"].append(f"{label}={result}")
        elif level == "doubt":
            doubted[rule].append((label, result))
    for rule, results in doubted.items():
        texts = [f"{label}={result}" for label, result in results]
        print(f"doubted {rule}: {'; '.join(texts)}")
        if all(result for _, result in results):
            wrong[f"ONLY DOUBTED, but always failed: {rule}"] = texts
    return [f"{kind}: {'; '.join(labels)}" for kind, labels in sorted(wrong.items())]


def judged(debugger, *arguments):
    debugger.start("rejections", *arguments).python(_JUDGE)
    calls = debugger.eval("list(judge(0))")
    output = debugger.run("tbreak ready\ncontinue")
    if "received signal" in output:
        last = (debugger.directory / "calls.txt").read_text().splitlines()[-1].rpartition("|")[2]
        return calls, [f"CRASHED in the call after '{last}'"]
    return calls + debugger.eval(f"list(judge({len(calls)}))"), []


@pytest.mark.only("gdb")
def test_the_rules_agree_with_cuda(debugger):
    calls, faults = judged(debugger)
    faults += disagreements(calls)
    if faults:
        debugger.process.transcript = ""  # it would bury the list
        pytest.fail("\n".join(faults), pytrace=False)
    assert sum(level == "sure" for level, *_ in calls) > 300
    assert sum(result == 0 for _, _, result, *_ in calls) > 300
    debugger.finish()
