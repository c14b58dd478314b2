"""Describes one texture fetch or surface access that a kernel makes."""

from __future__ import annotations

from typing import NamedTuple

from . import lib


class Access(NamedTuple):
    handle: int
    #: The function that the kernel calls, such as "tex2D<float2>". If only the machine instruction
    #: is known, this is its geometry, such as "2D".
    call: str
    query: lib.td_query
