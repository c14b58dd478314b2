"""`set texdump record`: puts the recorder first in the LD_AUDIT of the next run."""

from __future__ import annotations

import re

import gdb

from ... import locations
from ...errors import Error


def switch(on: bool) -> None:
    recorder = locations.native("libtexdump_recorder.so")
    if on and ":" in recorder:
        raise Error(f"the loader cannot take {recorder}, since its path has a colon")
    shown = re.match(r"LD_AUDIT = (.*)", gdb.execute("show environment LD_AUDIT", to_string=True))
    others = [each for each in (shown[1].split(":") if shown else ()) if each != recorder]
    wanted = ":".join([recorder] * on + others)
    gdb.execute(f"set environment LD_AUDIT={wanted}" if wanted else "unset environment LD_AUDIT")
