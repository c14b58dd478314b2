"""Implements `texinfo`, which lists all live textures in a table, or describes one in full."""

from __future__ import annotations

import contextlib
from typing import Any, Iterator

from ...errors import Error
from ...language import request
from ...language.line import Line
from ...language.options import BYTES, PART, SAMPLED
from ...native import lib
from ...native.texture import Texture
from ...text import as_json, description, findings, listing, output, rejections
from ...text.history import Allocation
from ..expressions import READ, descriptors, variables_by_handle
from ..history.journal import Journal
from ..kernel.declaration import kernel_named
from ..subject import Subject, opened


def _selection_option(line: Line) -> str | None:
    """Returns the name of the first given option that selects texels or says how to read them."""
    options = (*PART.options, *BYTES.options, SAMPLED)
    return next((option.name for option in options if line.has(option.name)), None)


@contextlib.contextmanager
def _opened(line: Line, quiet: bool) -> Iterator[Subject]:
    wanted = request.of(line, READ)
    option = _selection_option(line)
    if line.texture is None and option:
        raise Error(f"--{option} needs a TEXTURE; the list of all textures reads no texels")
    if line.texture is not None and line.has("buffers"):
        raise Error("--buffers adds to the list of all textures; leave out TEXTURE")
    with opened(wanted, quiet) as subject:
        if line.has("sampler") and not subject.descriptor:
            raise Error("--sampler goes with a cudaResourceDesc or a CUDA_RESOURCE_DESC")
        yield subject


def _rejection(subject: Subject, line: Line, resource: descriptors.Descriptor) -> lib.td_rejection:
    text = line.options.get("sampler")
    sampler = None if text is None else descriptors.sampler(text, resource)
    return subject.session.rejection(resource.runtime, resource.data, sampler)


def _descriptor_data(subject: Subject, line: Line, resource: descriptors.Descriptor) -> Any:
    rejection = _rejection(subject, line, resource)
    try:
        data = as_json.in_full(subject.one())
    except Error as error:
        if _selection_option(line) and not rejection.rule:
            raise
        data = {"name": resource.name, "stats": None, "stats_error": str(error), "findings": []}
    data["findings"][:0] = rejections.creation_findings(rejection)
    data["creation"] = rejections.verdict(rejection, line.has("sampler"))
    return {**data, "notes": subject.notes}


def _descriptor_lines(subject: Subject, line: Line, resource: descriptors.Descriptor) -> list[str]:
    rejection = _rejection(subject, line, resource)
    try:
        lines = description.lines(subject.one())
    except Error as error:
        if _selection_option(line) and not rejection.rule:
            raise
        lines = [f"{resource.name}: its memory cannot be read: {error}"]
    if rejection.rule:
        return lines + findings.lines(rejections.creation_findings(rejection))
    return [*lines, f"creation: {rejections.verdict(rejection, line.has('sampler'))}"]


def _listed(subject: Subject) -> list[Texture]:
    return subject.each(lambda texture: texture) if subject.launch else subject.listed


def _allocations(subject: Subject, line: Line) -> list[Allocation]:
    return Journal(subject.session.target).allocations() if line.has("buffers") else []


def _data(subject: Subject, line: Line) -> Any:
    """Returns the JSON data: an object for one texture, and a list for a container or for all."""
    if line.texture is None:
        names = variables_by_handle()
        listed = [as_json.listed(t, names.get(t.reference.value, [])) for t in _listed(subject)]
        return listed + [each.data() for each in _allocations(subject, line)]
    if subject.descriptor:
        return _descriptor_data(subject, line, subject.descriptor)
    found = subject.each(as_json.in_full)
    for data in found:
        data["notes"] = subject.notes
    return found if subject.many else found[0]


def as_data(line: Line) -> Any:
    """Returns what --json would print, for the Python API."""
    with _opened(line, quiet=True) as subject:
        return _data(subject, line)


def run(line: Line) -> None:
    with _opened(line, quiet=line.has("json")) as subject:
        if line.has("json"):
            output.say_json(_data(subject, line))
        elif subject.descriptor:
            output.say("\n".join(_descriptor_lines(subject, line, subject.descriptor)))
        elif line.texture is not None:
            subject.each(lambda texture: output.say("\n".join(description.lines(texture))))
        else:
            listed, allocations = _listed(subject), _allocations(subject, line)
            rows = ["No live texture or surface objects."]
            if subject.launch:
                rows = ["The launch was given no live texture, surface or CUDA buffer."]
            if listed or allocations:
                rows = listing.lines(listed, variables_by_handle(), allocations)
            if subject.launch:
                rows.insert(0, f"Arguments of {kernel_named(subject.launch.symbol).name}:")
            output.say("\n".join(rows))
