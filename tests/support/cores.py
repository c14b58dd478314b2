"""Writes core files from pages of memory: the host's as Linux does, and a GPU's as the driver does.

`pages` maps addresses to whole pages. `without` is a range of addresses to leave out, which runs to
the end of a page.
"""

import struct

from .images import PAGE

#: The id of the program's one thread.
THREAD = 4321
_HEAD = struct.Struct("<4s3B9xHHIQQQIHHHHHH")
_SEGMENT, _SECTION = struct.Struct("<IIQQQQQQ"), struct.Struct("<IIQQQQIIQQ")
_CORE, _X86_64, _CUDA = 4, 62, 190
_LOAD, _NOTE, _READABLE, _WRITABLE = 1, 4, 4, 2
_STATUS_NOTE, _FILES_NOTE = 1, 0x46494C45
#: The Toolkit's cudacoredump.h has these types of section.
_MANAGED, _GLOBAL, _CONTEXTS = 0x80000001, 0x80000002, 0x8000000A


def _head(machine, segments=0, sections=0):
    places = (_HEAD.size * bool(segments), _HEAD.size * bool(sections))
    tables = (_SEGMENT.size, segments, _SECTION.size, sections, 0)
    return _HEAD.pack(b"\x7fELF", 2, 1, 1, _CORE, machine, 1, 0, *places, 0, _HEAD.size, *tables)


def _note(kind, body):
    return struct.pack("<III8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)


def _kept(address, data, without):
    """What is left of the data at this address."""
    cut = without and address <= without.start < address + len(data)
    return data[: without.start - address] if cut else data


def write_host(path, maps, pages, without):
    """`maps` is like /proc/PID/maps. The file is sparse, with zeros where there are no pages."""
    regions = []
    for span, mode, _, _, _, *name in map(str.split, maps.splitlines()):
        regions.append((*(int(each, 16) for each in span.split("-")), mode, "".join(name)))
    named = [each for each in regions if each[3]]
    files = struct.pack("<QQ", len(named), PAGE)
    files += b"".join(struct.pack("<QQQ", start, end, 0) for start, end, _, _ in named)
    files += b"".join(f"/lib/{name}\0".encode() for *_, name in named)
    notes = _note(_STATUS_NOTE, struct.pack("<32xI300x", THREAD)) + _note(_FILES_NOTE, files)
    offset = _HEAD.size + (1 + len(regions)) * _SEGMENT.size
    table = [_SEGMENT.pack(_NOTE, 0, offset, 0, 0, len(notes), 0, 4)]
    offset += len(notes)
    with open(path, "wb") as file:
        for start, end, mode, _ in regions:
            # As in a real core, the rest of a region may be missing, and code is left out.
            size = len(_kept(start, range(end - start), without)) if "w" in mode else 0
            flags = _READABLE | _WRITABLE * ("w" in mode)
            table.append(_SEGMENT.pack(_LOAD, flags, offset, start, 0, size, end - start, 1))
            for address in (each for each in pages if start <= each < start + size):
                file.seek(offset + address - start)
                file.write(pages[address][: start + size - address])
            offset += size
        file.truncate(offset)
        file.seek(0)
        file.write(_head(_X86_64, segments=len(table)) + b"".join(table) + notes)


def write_gpu(path, pages, managed, without, thread):
    """The page of the address `managed` is managed memory. `thread` made the context."""
    sections = [(0, 0, b""), (_CONTEXTS, 0, struct.pack("<36xI", thread))]
    for address, page in pages.items():
        kind = _MANAGED if address == managed & -PAGE else _GLOBAL
        sections.append((kind, address, _kept(address, bytes(page), without)))
    offset, table = _HEAD.size + len(sections) * _SECTION.size, []
    for kind, address, data in sections:
        table.append(_SECTION.pack(0, kind, 0, address, offset, len(data), 0, 0, 1, 0))
        offset += len(data)
    contents = (data for *_, data in sections)
    path.write_bytes(b"".join([_head(_CUDA, sections=len(table)), *table, *contents]))
