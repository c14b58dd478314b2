"""A Python process that holds a CuPy texture of a photograph."""

import sys

import numpy as np
import pytest
from PIL import Image

PROGRAM = """
import os, signal
import cupy, numpy
from cupy.cuda import runtime, texture

photo = numpy.load("photo.npy")
height, width, _ = photo.shape
channels = texture.ChannelFormatDescriptor(8, 8, 8, 8, runtime.cudaChannelFormatKindUnsigned)
array = texture.CUDAarray(channels, width, height)
array.copy_from(photo.reshape(height, -1))
resource = texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array)
held = texture.TextureObject(resource, texture.TextureDescriptor())
os.kill(os.getpid(), signal.SIGTRAP)
back = numpy.zeros_like(photo)
array.copy_to(back.reshape(height, -1))
assert (back == photo).all()
print("OK", flush=True)
"""


def test_a_photograph_in_cupy(debugger, tmp_path):
    pytest.importorskip("cupy")
    photo = pytest.importorskip("skimage.data").astronaut()
    np.save(tmp_path / "photo.npy", np.dstack([photo, np.zeros_like(photo[..., 0])]))
    (tmp_path / "program.py").write_text(PROGRAM)
    debugger.load(sys.executable, "program.py")
    assert "SIGTRAP" in debugger.run("run")
    (listed,) = debugger.json("texinfo --json")
    assert "warning" not in debugger.run(f"texdump {listed['handle']} out.png")
    np.testing.assert_array_equal(np.asarray(Image.open(tmp_path / "out.png")), photo)
    debugger.finish()
