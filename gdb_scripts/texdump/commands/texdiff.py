"""texdiff: compares a texture with host data, device data, another texture or a file."""

from __future__ import annotations

import contextlib
import os
from typing import TYPE_CHECKING, Any

import gdb

from .. import diff, expressions, output, parts, subject
from ..diff import hints, report
from ..diff.reference import Fit, Fitter, WrongSize, copy
from ..errors import Error
from ..native import lib
from ..request import Reinterpretation
from ..session import Session, open_session
from ..writing.filenames import Pattern
from ..writing.filetypes import PAGE, file_type

if TYPE_CHECKING:
    from ..arguments import Arguments

_BYTES = Reinterpretation("uint8", (1,))


def _fit(arguments: Arguments, session: Session, fitter: Fitter) -> Fit:
    if arguments.with_file:
        return fitter.file(arguments.with_file)
    reference = expressions.data_reference(arguments.with_expression or "")
    if reference.kind != "pointer":
        return fitter.texture(session.open(reference, arguments.reinterpretation))
    if arguments.sampled:  # a pointer has no sampler
        session = fitter.stack.enter_context(open_session(session.route._replace(sampled=False)))
    return fitter.memory(session.open(reference, _BYTES).memory(), reference.size, reference.name)


def _checked_fit(arguments: Arguments, session: Session, fitter: Fitter) -> Fit:
    try:
        fit = _fit(arguments, session, fitter)
    except WrongSize as error:
        turned = error.transposed and copy(error.transposed, tolerance=arguments.tolerance)
        if turned and hints.matches(turned):
            raise Error(f"{error}; they would match transposed") from None
        raise
    if fit.blocks and arguments.tolerance:
        raise Error(
            "encoded blocks are compared bit for bit; drop --tolerance, or compare the decoded "
            "values with an .npy file"
        )
    fit.comparison.tolerance = arguments.tolerance
    return fit


def _is_picture(path: str) -> bool:
    found = file_type(Pattern(path.replace("{", "{{").replace("}", "}}")), ())
    if found is PAGE:
        raise Error("--out writes a picture or the errors themselves; use .png or .npy")
    return found.picture


def _write_errors(path: str, fitter: Fitter, comparison: Any, difference: Any) -> None:
    picture = _is_picture(path)
    # In a picture, the smallest mismatch must still stand out from black.
    top = min(max(difference.max_finite_error, 1e-30), 1e38)
    errors = fitter.source(lib.td_source_of_errors, comparison, top / 4 if picture else 0)
    options = lib.td_picture_options(has_range=picture, low=0, high=top)
    part, stats, mapping = comparison.actual_part, lib.td_stats(), lib.td_mapping()
    lib.td_file_write(os.fsencode(path), errors, part, 1, options, stats, mapping)


def run(arguments: Arguments) -> None:
    if arguments.out:
        _is_picture(arguments.out)
    with subject.opened(arguments) as opened, contextlib.ExitStack() as stack:
        texture = opened.one()
        texture.stored()  # a freed array fails here, and not for its lack of a size
        fitter = Fitter(texture, parts.select_one(arguments, texture.layout), stack)
        fit = _checked_fit(arguments, opened.session, fitter)
        comparison = fit.comparison
        difference = diff.compare(comparison)
        hint = hints.explain(fitter, fit, difference)
        if arguments.out:
            _write_errors(arguments.out, fitter, comparison, difference)

        if arguments.json:
            result = report.as_json(comparison, difference, hint)
            output.say_json({**result, "file": arguments.out, "notes": opened.notes})
        else:
            names = texture.reference.name, arguments.with_file or arguments.with_expression or ""
            lines = report.as_lines(names, comparison, difference, hint)
            if fit.blocks and difference.mismatches:
                lines.append("  these are the 32-bit words of each texel's encoded block")
            if arguments.out:
                lines.append(f"  wrote the difference to {arguments.out}")
            output.say("\n".join(lines))
    gdb.set_convenience_variable("texdiff", difference.mismatches)
