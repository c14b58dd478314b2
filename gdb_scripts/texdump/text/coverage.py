"""Says why kernels were not observed, and what would let them be."""

from __future__ import annotations

import collections
import re
from typing import Any, Iterator, Mapping, NamedTuple, Sequence

from ..native import lib
from .words import some_of

_KERNELS_NAMED = 4
_MOST_NOTES = 6


class Why(NamedTuple):
    #: A clause about the kernel.
    reason: str
    #: What the user can do about it, or "".
    remedy: str = ""


#: These are the words for each enum td_unobserved, by its name without TD_UNOBSERVED_.
_REASONS = {
    "CUBIN": Why(
        "its module was loaded from a cubin, which has no PTX",
        "load it from PTX or from a fatbin with PTX; CuPy does with CUPY_COMPILE_WITH_PTX=1",
    ),
    "UNSEEN_LOAD": Why(
        "the recorder did not see its code being loaded", "build it with CUDA 12 or later"
    ),
    "NO_SITES": Why("it has no instruction that reaches a texture, a surface or global memory"),
    "UNRELATED": Why("nothing connected it with a texture, and many kernels had been observed"),
    "BUSY": Why(
        "the GPU was never idle, and loading a twin would have waited for it",
        "launch it once before any kernel that runs for long",
    ),
    "CAPTURE": Why("a graph was being captured at its launches"),
    "REGISTERS": Why(
        "its twin needs more registers, and fewer of its blocks would run at once",
        "give its __launch_bounds__ the number of blocks for each multiprocessor",
    ),
    "COMPILER": Why(
        "the PTX compiler is of another release than the driver, and could crash the program",
        "put the driver's own libnvidia-ptxjitcompiler.so.1 beside its libcuda.so.1",
    ),
    "LOAD_FAILED": Why(
        "the driver would not compile its PTX (error {detail})",
        "use a driver that is at least as new as the compiler",
    ),
    "REFUSED": Why("the driver refused to launch its twin (error {detail})"),
    "VARIABLE": Why("the driver did not find one of its variables"),
    "OVERLAP": Why("its twin has copies of __constant__ variables, which other work may change"),
    "CONTEXT": Why("it ran in a green context, or in a stream of another context"),
    "NO_ROOM": Why("there was no room for its twin or its notes"),
    "MEMORY": Why("the GPU had too little memory to spare for its twin", "use a smaller input"),
    "NO_DEBUGGER": Why("the debugger was not there to make its twin"),
    "CUDA_GDB": Why("cuda-gdb would take texdump's calls for the program's", "use --debugger gdb"),
    "GRAPH": Why("it is in a graph that cannot be run with twins for its nodes"),
    "UNFINISHED": Why("it was still running when texdump could wait no longer"),
}


def explain(why: lib.td_why_unobserved) -> Why:
    for name, words in _REASONS.items():
        if why.reason == getattr(lib, "TD_UNOBSERVED_" + name):
            return words._replace(reason=words.reason.format(detail=why.detail))
    # The recorder has noted no reason if the process was killed before the notes arrived.
    return Why("the program ended before texdump learnt what the kernel did")


def notes(unobserved: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """Yields one line for each reason in a report's list. A kernel with no sites hides nothing."""
    names: dict[Why, dict[str, None]] = collections.defaultdict(dict)
    for each in unobserved:
        # A library's template arguments can fill several lines.
        name = re.sub(r"<.*>", "<...>", each["kernel"] or "an unnamed kernel")
        names[Why(each["reason"], each["remedy"])][name] = None
    names.pop(_REASONS["NO_SITES"], None)
    for why, kernels in list(names.items())[:_MOST_NOTES]:
        remedy = f"; {why.remedy}" * bool(why.remedy)
        yield f"note: not observed: {some_of(list(kernels), _KERNELS_NAMED)}: {why.reason}{remedy}"
    if len(names) > _MOST_NOTES:
        yield "note: other kernels were not observed for other reasons, which --report lists"
