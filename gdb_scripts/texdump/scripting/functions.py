"""Registers $texel and $texstat. Their work, in queries.py, loads on first use."""

from __future__ import annotations

import gdb

HELP = {
    "texel": """\
Return one texel of a CUDA texture.
Usage: $texel(TEXTURE, X [, Y [, Z]] [, "OPTIONS"])

The result is a number, or a vector of them for several channels. OPTIONS are
--channel N, --level N, --layer N, --face N, and texdump's options for reading
the bytes otherwise and for reaching the texels. gdb evaluates the arguments
itself, and may call the program to do so; TEXTURE given as a string never does.

Examples:
  print $texel(tex, 3, 4)
  break step if $texel("maps[2]", x, y, "--channel a") == 0""",
    "texstat": """\
Return a statistic of a CUDA texture.
Usage: $texstat(TEXTURE, "min|max|mean|nan|inf|zero" [, "OPTIONS"])

min, max and mean are over the finite values; nan, inf and zero are counts. They
cover all channels unless --channel N names one. OPTIONS are that and texdump's
options, less those of the picture.

Examples:
  break step if $texstat(tex, "nan") > 0
  printf "%g\\n", $texstat(tex, "max", "--channel 0 --layer 1")""",
}


class _Function(gdb.Function):
    def __init__(self, name: str) -> None:
        self._name = name
        self.__doc__ = HELP[name]
        super().__init__(name)

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        from .. import output

        with output.one_line_errors():
            from . import queries

            return {"texel": queries.texel, "texstat": queries.texstat}[self._name](arguments)


def register() -> None:
    for name in HELP:
        _Function(name)
