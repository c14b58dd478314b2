"""Resource descriptors as TEXTURE, and why CUDA would refuse them."""

import numpy as np
import pytest

TEXELS = np.arange(256, dtype=np.float32)


def changed(debugger, original, changes):
    """The name of a copy of a descriptor, with `FIELD = VALUE` changes."""
    name = "runtime_scratch" if original.startswith("runtime") else "scratch"
    lines = [f"{name} = {original}", *(f"{name}.{each}" for each in changes.split("; ") if each)]
    debugger.run("\n".join(f"set var {line}" for line in lines))
    return name


def refusal(debugger, arguments):
    found = debugger.json(f"texinfo {arguments} --json")["findings"]
    found = [each for each in found if each["id"] == "create-failed"]
    text = debugger.run(f"texinfo {arguments}")
    assert text.count("[create-failed]") == len(found)
    assert all(f"error: {each['message']}" in text for each in found)
    assert all(each["severity"] == "error" for each in found)
    return found[0]["message"] if found else ""


def test_the_memory_of_a_descriptor_is_read(debugger, tmp_path):
    def dumped(texture):
        debugger.run(f"texdump {texture} a.npy")
        return np.load(tmp_path / "a.npy").tolist()

    debugger.start("descriptors")
    for name in ("rows", "pointer", "&rows", "runtime_rows"):
        assert dumped(name) == TEXELS.reshape(16, 16)[:10, :10].tolist()
        assert not refusal(debugger, name)
    assert dumped("line") == TEXELS[:200].reshape(100, 2).tolist()
    assert dumped("flat") == TEXELS[:128].reshape(8, 16).tolist()
    assert debugger.json("texinfo levels --json")["levels"] == 3
    assert "no rule that texdump knows" in debugger.run("texinfo flat --sampler sampler")
    assert "--sampler checks" in debugger.json("texinfo flat --json")["creation"]

    tight = changed(debugger, "rows", "res.pitch2D.pitchInBytes = 40")
    assert dumped(tight) == TEXELS[:100].reshape(10, 10).tolist()
    assert debugger.json(f"texinfo {tight} --json")["stats"][0]["max"] == 99
    three = changed(debugger, "line", "res.linear.numChannels = 3")
    assert dumped(three) == TEXELS[:198].reshape(66, 3).tolist()

    assert [each["name"] for each in debugger.json("texinfo holder --json")] == ["holder.texture"]
    assert "null pointer" in debugger.fails("texinfo unset")
    assert "names no memory" in debugger.fails(
        f"texdump {changed(debugger, 'flat', 'resType = 9')} a.npy"
    )
    assert "--sampler goes with" in debugger.fails("texinfo holder --sampler sampler")
    assert "--sampler goes with" in debugger.fails("texinfo --sampler sampler")
    assert "takes a CUDA_TEXTURE_DESC" in debugger.fails("texinfo rows --sampler runtime_sampler")
    assert "out of range" in debugger.fails("texinfo levels --level 3")
    debugger.finish()


@pytest.mark.standin
def test_why_creation_would_fail(debugger):
    debugger.start("descriptors")
    for original, changes, expected in [
        ("rows", "pitchInBytes = 40", "pitchInBytes = 40 is not a multiple of this device's "
         "alignment of 32; use cudaMallocPitch"),
        ("rows", "height = 65001", "height = 65001 is over this device's limit of 65000"),
        ("rows", "devPtr = 0", "devPtr is null"),
        ("rows", "devPtr = memory + 64", "texture alignment of 512"),
        ("rows", "devPtr = freed + 4", "in no live allocation"),
        ("rows", "devPtr = (long)&texels | 4", "ordinary host memory"),
        ("rows", "devPtr = (long)array", "is a CUDA array"),
        ("rows", "numChannels = 3", "numChannels gives 3 channels"),
        ("rows", "format = 0", "format = 0 is not a value"),
        ("rows", "format = CU_AD_FORMAT_UNORM_INT8X1", "unorm8, which only an array can have"),
        ("flat", "res.array.hArray = 0", "hArray is null"),
        ("flat", "res.array.hArray = freed_array", "not a live array"),
        ("flat", "res.array.hArray = (CUarray)memory", "not a live array"),
        ("flat", "resType = 9", "resType = 9"),
        ("runtime_rows", "pitchInBytes = 40", "use cudaMallocPitch"),
        ("runtime_rows", "desc.y = 16", "desc.y = 16, but the first channel has 32"),
        ("runtime_rows", "desc.z = 32", "desc.z = 32 follows a channel of 0 bits"),
        ("runtime_rows", "desc.x = 64", "desc.x = 64"),
    ]:  # fmt: skip
        prefix = "" if original == "flat" else "res.pitch2D."
        assert expected in refusal(debugger, changed(debugger, original, prefix + changes))

    for change, expected in [
        ("width = 0", "may not enforce: width"),
        ("pitchInBytes = 32", "may not enforce: pitchInBytes = 32 is less than the 40 bytes"),
        ("devPtr = freed", "in no live allocation"),
        ("height = 99", "no rule"),
    ]:
        passing = changed(debugger, "rows", f"res.pitch2D.{change}")
        assert not refusal(debugger, passing) and expected in debugger.run(f"texinfo {passing}")

    compressed = changed(debugger, "flat", "res.array.hArray = blocks")
    found = debugger.json(f"texinfo {compressed} --sampler &sampler --json")["findings"]
    assert "leaves sRGB off" in found[0]["message"]

    bytes_ = changed(debugger, "runtime_rows", "res.pitch2D.desc.x = 8; res.pitch2D.desc.f = 1")
    debugger.run("set var runtime_sampler.filterMode = 1")
    assert "uint8 texels are fetched as" in refusal(debugger, f"{bytes_} --sampler runtime_sampler")
    assert not refusal(debugger, "runtime_rows --sampler runtime_sampler")
    debugger.run("set var runtime_sampler.readMode = 1")
    assert not refusal(debugger, f"{bytes_} --sampler runtime_sampler")
    assert "not float32" in refusal(debugger, "runtime_rows --sampler runtime_sampler")
    debugger.finish()


@pytest.mark.standin
def test_a_core_has_no_limits(debugger):
    debugger.start("descriptors")
    changed(debugger, "rows", "res.pitch2D.numChannels = 3")
    changed(debugger, "runtime_rows", "res.pitch2D.pitchInBytes = 40")
    debugger.run("generate-core-file core")
    debugger.finish()
    debugger.run("core-file core")
    assert "gives 3 channels" in refusal(debugger, "scratch")
    assert not refusal(debugger, "runtime_scratch")
    assert "were not checked" in debugger.run("texinfo runtime_scratch")


_CALLS = """
import struct
from texdump.debugger.session import any_session
from texdump.native import lib
from texdump.text import rejections

def told(function, *arguments):
    with any_session() as session:
        found = function(session.target, 0, *arguments)
    return [bool(found.rule), found.by_state, rejections.message(found)]

def array(width, height, depth, flags=0, levels=0, channels=1):
    shape = struct.pack("3Q3I4x", width, height, depth, 0x20, channels, flags)
    return told(lib.td_array_rejection, shape, levels)

def copy(type_, name, width, height=1, pitch=0):
    def end(type_, name, pitch):
        address = int(gdb.parse_and_eval(name))
        return struct.pack("4QI4x6Q", 0, 0, 0, 0, type_, address, address, address, 0, pitch, 0)
    ends = end(1, "&texels", width) + end(type_, name, pitch)
    return told(lib.td_copy_rejection, ends + struct.pack("3Q", width, height, 1))
"""


@pytest.mark.standin
@pytest.mark.only("gdb")
def test_arrays_and_copies(debugger):
    debugger.start("descriptors").python(_CALLS)
    for call, sure, by_state, expected in [
        ("array(131072, 65536, 0)", False, False, "no rule"),
        ("array(8, 65537, 0)", True, False, "height = 65537 is over this device's limit of 65536"),
        ("array(32769, 8, 0, levels=2)", True, False, "TEXTURE2D_MIPMAPPED_WIDTH"),
        ("array(8, 8, 2049, flags=1)", True, False, "limit of 2048"),
        ("array(8192, 8, 32768)", False, False, "no rule"),
        ("array(8193, 8, 32768)", True, False, "limit of 8192"),
        ("array(8, 4, 6, flags=4)", True, False, "square"),
        ("array(8, 8, 7, flags=5)", True, False, "multiple of 6"),
        ("array(8, 8, 0, channels=3)", True, False, "3 channels"),
        ("copy(3, 'array', 64, 8)", False, False, "no rule"),
        ("copy(3, 'array', 64, 9)", True, True, "dstY + Height = 9 is past the array's end at 8"),
        ("copy(2, 'array', 512)", True, True, "use cudaMemcpy2DToArray"),
        ("copy(4, 'array', 512)", False, True, "use cudaMemcpy2DToArray"),
        ("copy(2, 'memory', 1024)", False, False, "no rule"),
        ("copy(2, 'memory + 1', 1024)", True, True, "ends after 1023"),
        ("copy(2, 'memory', 64, 4, 16)", True, False, "dstPitch = 16 is less than the 64"),
        ("copy(2, 'freed', 4)", True, True, "no live allocation"),
    ]:
        found = debugger.eval(call)
        assert found[:2] == [sure, by_state] and expected in found[2], call
    debugger.finish()
