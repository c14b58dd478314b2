"""What texdump.read returns, in a Python that has NumPy."""

import numpy as np
import pytest
from texdump.errors import Error
from texdump.native import lib, texels


def read(values, name, size):
    layout = lib.td_layout(lib.TD_SHAPE_3D, *size, 0, 1, lib.td_format_parse(name.encode()))
    memory = lib.td_memory_over_buffer(values.ctypes.data, values.nbytes)
    source = lib.td_source_over_memory(memory, layout)
    try:
        return texels.read(source, lib.td_level_part(layout, 0))
    finally:
        lib.td_source_destroy(source)
        lib.td_memory_destroy(memory)


@pytest.mark.parametrize(
    "name", ["uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32"]
)
def test_numpy_takes_it_without_a_copy(name):
    values = np.arange(-60, 60).astype(name).reshape(2, 5, 4, 3)
    found = read(values, f"{name}x3", (4, 5, 2))
    array = np.asarray(found)
    np.testing.assert_array_equal(array, values, strict=True)
    assert found.flat() == tuple(values.ravel())
    assert np.shares_memory(array, np.frombuffer(found.data, np.uint8))


def test_more_than_the_machine_holds_is_refused():
    with pytest.raises(Error, match="half of this machine's memory"):
        read(np.zeros(1), "float32x4", (1 << 16, 1 << 16, 1 << 16))
