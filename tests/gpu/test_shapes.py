"""Kernels' outputs have their true shape and equal the program's download, with no debug info."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from support import machine, photos
from support.tracing import trace

pytestmark = pytest.mark.only("gdb")

CUPY = '''
import cupy, numpy
photo = cupy.asarray(numpy.load("photo.npy"))
height, width, _ = photo.shape
grey = cupy.empty((height, width), "f4")
cupy.RawKernel("""
extern "C" __global__ void raw_grey(const float *in, float *out, int width, int height) {
    int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y, i = y * width + x;
    if (x < width && y < height)
        out[i] = (in[3 * i] + in[3 * i + 1] + in[3 * i + 2]) / 3;
}""", "raw_grey")(
    (-(-width // 16), -(-height // 16)), (16, 16),
    (photo, grey, numpy.int32(width), numpy.int32(height)),
)
brighter = photo * numpy.float32(1.5)
cropped = photo[20:180, 30:270] + numpy.float32(1)
numpy.savez("results.npz", grey=grey.get(), brighter=brighter.get(), cropped=cropped.get())
print("OK")
'''

TORCH = """
import numpy, torch
planes = torch.from_numpy(numpy.load("photo.npy").transpose(2, 0, 1).copy()).cuda()
brighter = planes * 1.5
larger = torch.nn.functional.interpolate(planes[None], size=(330, 500), mode="bilinear")[0]
results = {"brighter": brighter, "larger": larger}
numpy.savez("results.npz", **{k: v.cpu().numpy().transpose(1, 2, 0) for k, v in results.items()})
print("OK")
"""


@pytest.fixture
def check(run_program, tmp_path, debugger_name):
    """Dumps every launch of a command, and looks for each array that `results` then gives."""

    def run(command, results, *options):
        options = ("--kernel", "*", "--args", "--after", "--out", "dumps/x.npy", *options)
        done = run_program(machine.BUILD / "texdump", *options, "--", *command)
        assert (done.returncode, done.stdout) == (0, "OK\n"), done.stderr
        dumps = [np.load(path) for path in tmp_path.glob("dumps/*.npy")]
        missing = {
            name: (wanted.dtype.name, wanted.shape)
            for name, wanted in results().items()
            if not any(
                each.dtype == wanted.dtype and np.array_equal(each, wanted) for each in dumps
            )
        }
        assert not missing, f"no dump equals {missing}:\n{done.stderr}"
        return done.stderr

    return run


@pytest.mark.parametrize("options", [(), ("--no-record",)])
def test_a_stripped_program(check, tmp_path, options):
    def download(kernel, dtype, *shape):
        return np.fromfile(tmp_path / f"{kernel}.raw", dtype).reshape(shape)

    def results():
        return {
            "packed": download("packed", "u1", 200, 300, 4),
            "pitched": download("pitched", "f4", 200, 300),
            "pooled": download("pooled", "f4", 200, 300),
            "planar": np.dstack(download("planar", "f4", 3, 200, 300)),
            "volume": download("volume", "f4", 12, 200, 300),
            "stacked": download("stacked", "f4", 12, 200, 300),
            "sparse": download("sparse", "f4", 12, 200, 300),
        }

    subprocess.check_call(["strip", "-o", tmp_path / "app", machine.program("shaped_o2")])
    output = check([tmp_path / "app"], results, *options)
    assert ("shape from its pitched allocation" in output) == (not options), output
    assert "row-stride" not in output, output


@pytest.mark.parametrize("options", [(), ("--no-observe",)])
@pytest.mark.parametrize("kernel", ["stacked", "sparse"])
def test_a_trace_shows_each_slice_that_a_launch_adds(
    run_program, tmp_path, debugger_name, kernel, options
):
    made = trace(run_program, tmp_path / "t", *options, machine.program("shaped_o2"))
    assert made.printed == "OK\n" and "write past" not in made.said, made.said
    whole = np.fromfile(tmp_path / f"{kernel}.raw", "f4").reshape(12, 200, 300)
    launches = [each for each in made.launches if each["kernel"] == kernel]
    assert len(launches) == len(whole)
    for z, launch in enumerate(launches):
        (image,) = launch["images"]
        assert image["written"] == whole[z].any(), made.said
        if image["written"]:
            assert image["shape"][-2:] == [200, 300], made.said
            assert np.array_equal(made.load(image).reshape(-1, 200, 300)[: z + 1], whole[: z + 1])


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_a_library_with_a_pool(check, tmp_path, library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"needs {library}")
    np.save(
        tmp_path / "photo.npy", photos.photo("chelsea.png", "RGB", (300, 200)) / np.float32(255)
    )
    (tmp_path / "program.py").write_text(CUPY if library == "cupy" else TORCH)
    check([sys.executable, "program.py"], lambda: dict(np.load(tmp_path / "results.npz")))
