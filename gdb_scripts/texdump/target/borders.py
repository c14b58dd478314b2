"""Border colours, which cuTexObjectGetTextureDesc leaves out, from the driver's own records.

The layout is that of driver 580, and undocumented. A record counts only if it names the context and
the handle, repeats the sampler that the driver did tell, and agrees with its own hardware
descriptor. With any other layout the colour stays unknown.
"""

from __future__ import annotations

import contextlib
import struct
from typing import Any, Iterator, NamedTuple

from ..errors import Error
from ..native import lib
from .process import Process

#: In a context: the newest of its texture objects, which form a list.
_NEWEST = "<2712xQ"
_RECORD = "<8xQ248x32s4x16s68x16s468xI32xQQ"


class _Record(NamedTuple):
    context: int
    sampler: bytes
    colour: bytes
    hardware_colour: bytes
    handle: int
    newer: int
    older: int


def _as_recorded(sampler: Any) -> bytes:
    modes = (*sampler.address, sampler.filter, sampler.mip_filter)
    return struct.pack("<5I3f", *modes, sampler.mip_bias, sampler.mip_min, sampler.mip_max)


class Borders:
    """For one stop."""

    def __init__(self, process: Process) -> None:
        self._process = process
        self._records: dict[int, dict[int, _Record]] = {}

    def _walk(self, context: int) -> Iterator[_Record]:
        with contextlib.suppress(Error):
            newer, (address,) = 0, self._process.unpack(_NEWEST, context)
            while address:
                record = _Record(*self._process.unpack(_RECORD, address))
                if (record.context, record.newer) != (context, newer):
                    return
                yield record
                newer, address = address, record.older

    def fill_in(self, description: Any) -> None:
        """Sets a texture object's border colour, if an address mode uses it."""
        sampler, context = description.sampler, description.context
        if sampler.border_known or lib.TD_ADDRESS_BORDER not in sampler.address:
            return
        if context not in self._records:
            self._records[context] = {record.handle: record for record in self._walk(context)}
        record = self._records[context].get(description.handle)
        if record and record.sampler == _as_recorded(sampler):
            sampler.border_known = record.colour == record.hardware_colour
            sampler.border = struct.unpack("<4f", record.colour)
