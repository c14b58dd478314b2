"""Implements `texfetch`, which shows what a kernel's fetch returns, and why.

With a TEXTURE, the options describe the fetch. Without one, it is the fetch at which the GPU thread
in focus has stopped.
"""

from __future__ import annotations

import functools

from ...errors import Error
from ...language import request
from ...language.line import Line
from ...native import lib
from ...native.access import Access
from ...native.texture import Reference, Texture
from ...text import output
from ...text.fetch import Explanation, Lane
from .. import settings
from ..expressions import READ
from ..kernel import thread
from ..subject import Subject, opened
from ..target import cuda_gdb

_TEXTURE_OPTIONS = ("at", "layer", "lod", "grad", "kind")
_THREAD_OPTIONS = ("next", "warp")


def _query(line: Line, layer: int) -> lib.td_query:
    at = line.value("at", READ.coordinates) or ()
    if line.has("lod") and line.has("grad"):
        raise Error("a fetch has --lod or --grad, not both")
    lod = line.value("lod", READ.real) or 0
    dx, dy = line.value("grad", functools.partial(READ.gradients, axes=len(at))) or ((), ())
    return lib.td_query(
        len(at), at, line.has("layer"), layer, line.has("lod"), lod, bool(dx), dx, dy
    )


def _report(line: Line, subject: Subject, explanation: Explanation, lanes: list[Lane]) -> None:
    if line.has("json"):
        output.say_json({**explanation.data(lanes), "notes": subject.notes})
    else:
        output.say("\n".join(explanation.lines(lanes)))


def _explain_thread_fetch(line: Line, wanted: request.Request) -> None:
    if line.has("next"):
        thread.run_to_next(wanted.route.timeout or settings.timeout())
        if not line.has("json"):
            output.say(thread.place())
    own = thread.access()
    at_fault = cuda_gdb.has_exception()
    others = list(thread.warp()) if line.has("warp") or at_fault else []
    with opened(wanted._replace(texture=own.handle), quiet=line.has("json")) as subject:
        textures: dict[int, Texture] = {}

        def explained(access: Access) -> Explanation:
            handle = access.handle
            if handle not in textures:
                textures[handle] = subject.open(Reference("handle", handle, f"tex{handle}"))
            found = lib.td_explain(textures[handle].native, access.query)
            return Explanation(textures[handle], found, access.call)

        lanes = [Lane(lane, index, explained(access)) for lane, index, access in others]
        shown = explained(own)
        if at_fault and not shown.faults:
            # cuda-gdb knows only the warp that faulted, and puts its first lane in focus.
            faulting = next((each for each in lanes if each.explanation.faults), None)
            shown = faulting.explanation if faulting else shown
            subject.add_note(
                f"this is the access of lane {faulting.number}, thread {faulting.thread}, which "
                f"faults; `cuda lane {faulting.number}` puts it in focus"
                if faulting
                else "no lane of this warp faults at this access; the GPU may report a fault late"
            )
        _report(line, subject, shown, lanes if line.has("warp") else [])


def run(line: Line) -> None:
    wanted = request.of(line, READ)
    misplaced = next(filter(line.has, _THREAD_OPTIONS if line.texture else _TEXTURE_OPTIONS), None)
    if misplaced and line.texture:
        raise Error(f"--{misplaced} is for the fetch at which a thread stands; leave out TEXTURE")
    if misplaced:
        raise Error(f"--{misplaced} needs a TEXTURE, before the options")
    if not line.texture:
        _explain_thread_fetch(line, wanted)
        return
    query = _query(line, wanted.selection.layer)
    with opened(wanted, quiet=line.has("json")) as subject:
        texture = subject.one()
        _report(line, subject, Explanation(texture, lib.td_explain(texture.native, query)), [])
