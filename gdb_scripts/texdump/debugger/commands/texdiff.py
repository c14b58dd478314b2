"""Implements `texdiff`, which compares a texture with another, with memory or with a file."""

from __future__ import annotations

import os
import re

import gdb

from ...errors import Error
from ...language import reader, request
from ...language.filenames import Pattern
from ...language.filetypes import PAGE, file_type
from ...language.line import Line
from ...native import lib
from ...native.texture import Texture
from ...text import difference, output
from ...text.words import dimensions
from ..expressions import READ, Reading, data_reference, evaluate
from ..subject import Subject, opened

#: The text of --with may name a file if it ends with an extension, inside any quotes.
_HAS_EXTENSION = re.compile(r"""\.[A-Za-z]\w*["']?$""")


def _is_picture(path: str) -> bool:
    pattern = Pattern(path.replace("{", "{{").replace("}", "}}"))
    if pattern.extension.lower() == PAGE:
        raise Error("--out writes a picture or the errors themselves; use .png or .npy")
    return file_type(pattern, ()).picture


def _same_file(first: str, second: str) -> bool:
    """Whether two paths name one file, even if the first leads through a folder not yet made."""
    try:
        return os.path.samefile(os.path.realpath(first), second)
    except (OSError, ValueError):
        return False


def _reference_file(line: Line) -> str | None:
    """Returns the path of the reference, or None if that is an expression.

    Text that could be either, such as frame.raw, is an expression after --with.
    """
    text = line.options.get("with")
    if text is None or not _HAS_EXTENSION.search(text):
        return line.value("with-file", reader.path)
    path = reader.path(text)
    try:
        evaluate(text)
    except Error as error:
        if os.path.lexists(path):
            return path
        raise Error(f"{text} is neither a file nor a value here: {error}") from None
    if line.doubtful and os.path.isfile(path):
        raise Error(f"{text} is both a value and a file; write --with {text} or --with-file {text}")
    return None


def _refuse_file_first(line: Line) -> None:
    first = str(line.texture)
    if line.doubtful and _HAS_EXTENSION.search(first) and os.path.isfile(reader.path(first)):
        try:
            evaluate(first)
        except Error:
            second = line.options["with"]
            raise Error(f"the file comes second; write `texdiff {second} {first}`") from None


def _open_other(subject: Subject, texture: Texture, text: str, field: str | None) -> Texture:
    """Opens what --with names.

    The command's options describe `texture`. They are applied to another texture too, but not to
    memory, which may be of another type. Memory with a type takes from `texture` only the format or
    size that it lacks.
    """
    layout, format_ = texture.layout, texture.texel_format
    reference = data_reference(text, Reading(format_, field))
    if reference.kind != "pointer":
        return subject.open(reference)
    if reference.doubt:
        subject.add_note(reference.doubt)
    other, typed = subject.session.find(reference), reference.typed
    if typed:
        sized = typed.size_axes or typed.rank > bool(reference.field)
        lacking = lib.td_selection(
            format=lib.td_format() if typed.format.channels else format_,
            size_axes=0 if sized else dimensions(layout.shape),
            size=(layout.width, layout.height, layout.depth),
        )
        lib.td_texture_select(other.native, lacking)
    return other


def run(line: Line) -> None:
    wanted, out = request.of(line, READ), line.value("out", reader.path)
    _refuse_file_first(line)
    file = _reference_file(line)
    if out and file and _same_file(out, file):
        raise Error(f"--out {out} would overwrite the reference {file}; give another name")
    asked = lib.td_diff_request(
        reference_name=os.fsencode(file or ""),
        tolerance=line.value("tolerance", READ.tolerance) or 0,
        relative=line.value("rtol", READ.tolerance) or 0,
        order=line.value("with-layout", reader.order) or b"",
        channels=line.value("channels", reader.channels) or b"",
        out=os.fsencode(out) if out else None,
        out_is_picture=_is_picture(out) if out else False,
    )
    with opened(wanted, quiet=line.has("json")) as subject:
        texture = subject.one()
        asked.name = os.fsencode(texture.reference.name)
        doubt = ""
        if file is None:
            other = _open_other(subject, texture, line.options["with"], wanted.field)
            asked.other = other.native.pointer()
            asked.reference_name = os.fsencode(other.reference.name)
            doubt = other.reference.doubt
        try:
            verdict = lib.td_diff(texture.native, asked)
        except Error as error:
            raise Error(f"{error}; {doubt}" if doubt else str(error), error.code) from None
        if line.has("json"):
            output.say_json({**difference.data(verdict), "file": out, "notes": subject.notes})
        else:
            name = f"the file {file}" if file and line.has("with") else file or line.options["with"]
            lines = difference.lines(texture, name, verdict, asked)
            output.say("\n".join([*lines, f"  wrote the difference to {out}"] if out else lines))
    gdb.set_convenience_variable("texdiff", verdict.difference.mismatches)
