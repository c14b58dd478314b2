"""One fetch or surface access of a kernel's."""

from __future__ import annotations

from typing import NamedTuple

from . import lib


class Access(NamedTuple):
    handle: int
    #: "tex2D<float2>"; or an instruction's geometry, "2D".
    call: str
    query: lib.td_query
