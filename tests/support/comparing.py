"""texdiff without a debugger."""

import numpy as np
import pytest
from texdump.language.commands import COMMANDS
from texdump.language.line import parse
from texdump.native import lib
from texdump.text import difference

from .host_texture import HostTexture


def against_file(data, path, axes=None, options="", tolerance=0):
    """The JSON of `texdiff tex --with-file path options`, where tex holds `data`."""
    given = parse(COMMANDS["texdiff"], f"tex --with x {options}").options
    asked = lib.td_diff_request(
        b"tex",
        bytes(path),
        tolerance=tolerance,
        relative=float(given.pop("rtol", 0)),
        order=given.pop("with-layout", "").encode(),
        channels=given.pop("channels", "").encode(),
    )
    rest = " ".join(f"--{name} {value}" for name, value in given.items() if name != "with")
    return difference.data(lib.td_diff(HostTexture(data, axes).select(rest).native, asked))


def against(data, reference, path, **options):
    """Saves the reference first, as .npy or .raw."""
    if path.suffix == ".raw":
        reference.tofile(path)
    else:
        np.save(path, reference)
    return against_file(data, path, **options)


def assert_holds(data, path, axes=None, options=""):
    """The file holds `data`, and texdiff would notice if it did not."""
    assert against_file(data, path, axes, options)["equal"]
    found = against_file(np.float64(data) + 2, path, axes, options)
    assert found["mismatches"] == found["texels"] and found["max_error"] == pytest.approx(2)
