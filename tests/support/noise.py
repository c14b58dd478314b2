"""The random bytes that programs/noise.h fills buffers from, and NumPy's views of them."""

import numpy as np

BYTES = np.random.default_rng(13).bytes(1 << 18)


def write(folder):
    (folder / "noise").write_bytes(BYTES)
    return folder / "noise"


def view(dtype, *shape, strides=None, offset=0):
    return np.ndarray(shape, dtype, BYTES, offset, strides)


def assert_same(found, expected, what=""):
    """Bit for bit, since the noise has NaNs."""
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape), what
    assert found.tobytes() == expected.tobytes(), what


def check_dumps(debugger, table):
    """Each key is TEXTURE with any options, and its value what the .npy file should hold."""
    for text, expected in table.items():
        texture, dashes, options = text.partition(" --")
        debugger.run(f"texdump {texture} dump.npy{dashes}{options}")
        assert_same(np.load(debugger.directory / "dump.npy"), expected, text)


def check_refusals(debugger, table):
    for text, reason in table.items():
        assert reason in debugger.fails(f"texprint {text}"), text
