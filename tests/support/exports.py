"""Makes a copy of a driver look old to texdump, by taking functions out of its symbol table."""

import struct

#: The calls that texdump makes, and that came after driver 535.
AFTER_535 = {
    *("cuFuncGetName", "cuKernelGetName", "cuFuncGetParamInfo", "cuKernelGetParamInfo"),
    "cuCtxRecordEvent",
}
_SECTION = struct.Struct("<4xI16xQQI20x")
_DYNAMIC_SYMBOLS, _SYMBOL_BYTES = 11, 24


def hide(path, names):
    """Turns these exports into local symbols of no type, which no look-up by name finds.

    The library's own references still work, and so does cuGetProcAddress, which the runtime uses.
    """
    data = bytearray(path.read_bytes())
    start, count = struct.unpack_from("<40xQ12xH", data)
    sections = [_SECTION.unpack_from(data, start + i * _SECTION.size) for i in range(count)]
    _, table, size, link = next(each for each in sections if each[0] == _DYNAMIC_SYMBOLS)
    hidden = set()
    for symbol in range(table, table + size, _SYMBOL_BYTES):
        at = sections[link][1] + struct.unpack_from("<I", data, symbol)[0]
        name = data[at : data.index(0, at)].decode()
        if name in names:
            data[symbol + 4] = 0
            hidden.add(name)
    # A stand-in that is built with an old Toolkit lacks this one from the start.
    assert names - hidden <= {"cuCtxRecordEvent"}
    path.chmod(0o755)
    path.write_bytes(data)
