"""texdiff: compares a texture with host data, device data, another texture or a file."""

from __future__ import annotations

import contextlib
import itertools
import os
from typing import TYPE_CHECKING, Any

import gdb

from .. import diff, expressions, output, parts, subject
from ..diff import hints, report
from ..diff.reference import Fit, Fitter, WrongSize, copy
from ..errors import Error
from ..native import lib

if TYPE_CHECKING:
    from ..arguments import Arguments
    from ..session import Session


def _fit(arguments: Arguments, session: Session, fitter: Fitter) -> Fit:
    if arguments.with_file:
        return fitter.file(arguments.with_file)
    reference = expressions.data_reference(arguments.with_expression or "")
    if reference.kind != "pointer":
        return fitter.texture(session.open(reference, arguments.reinterpretation))
    memory = session.open(reference, fitter.as_bytes(reference.size)).memory()
    return fitter.memory(memory, reference.size, reference.name)


def _write_errors(path: str, fitter: Fitter, comparison: Any, difference: Any) -> None:
    types = (lib.td_file_type_at(index) for index in itertools.count())
    picture = any(
        kind.contents.picture and path.lower().endswith(kind.contents.extension.decode())
        for kind in itertools.takewhile(bool, types)
    )
    # In a picture, the smallest mismatch must still stand out from black.
    top = min(max(difference.max_finite_error, 1e-30), 1e38)
    errors = fitter.source(lib.td_source_of_errors, comparison, top / 4 if picture else 0)
    options = lib.td_picture_options(has_range=picture, low=0, high=top)
    part, stats, mapping = comparison.actual_part, lib.td_stats(), lib.td_mapping()
    lib.td_file_write(os.fsencode(path), errors, part, 1, options, stats, mapping)


def run(arguments: Arguments) -> None:
    with subject.opened(arguments) as opened, contextlib.ExitStack() as stack:
        texture = opened.one()
        fitter = Fitter(texture, parts.select_one(arguments, texture.layout), stack)
        try:
            fit = _fit(arguments, opened.session, fitter)
        except WrongSize as error:
            turned = error.transposed and copy(error.transposed, tolerance=arguments.tolerance)
            if turned and hints.matches(turned):
                raise Error(f"{error}; they would match transposed") from None
            raise
        if fit.blocks and arguments.tolerance:
            raise Error(
                "encoded blocks are compared bit for bit; drop --tolerance, or compare the "
                "decoded values with an .npy file"
            )
        comparison = fit.comparison
        comparison.tolerance = arguments.tolerance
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
