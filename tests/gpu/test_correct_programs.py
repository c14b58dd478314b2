"""Programs of the runtime API give the same output and status under texdump as without."""

import importlib.util
import re
import sys

import numpy as np
import pytest
from support import drivers
from support.ways import WAYS, run_under, variant

pytestmark = pytest.mark.only("gdb")
#: The driver needs the addresses that AddressSanitizer would otherwise keep for itself.
FOR_THE_DRIVER = {"ASAN_OPTIONS": "protect_shadow_gap=0"}
TORCH = """
import torch
values = torch.arange(100, device="cuda")
loader = torch.utils.data.DataLoader(range(8), batch_size=2, num_workers=2)
print(int((values + sum(batch.sum() for batch in loader).cuda()).sum()))
"""


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("name", ["jemalloc", "asan", "tsan", "lsan", "noplt"])
def test_any_build(debugger_name, run_program, tmp_path, name, way):
    command = [variant(f"pipeline_o2_{name}"), "frames", 300]
    plain = run_program(*command, env=FOR_THE_DRIVER)
    if name == "tsan" and "unexpected memory mapping" in plain.stderr:
        pytest.skip("this ThreadSanitizer cannot run on this kernel")
    status, output, said = run_under(run_program, tmp_path, way, command, "sample", FOR_THE_DRIVER)
    assert status == plain.returncode == 0, said + plain.stderr
    assert float(output) > 0  # it prints a time
    if way == "check":
        assert re.search(r"check: 300 launches \(\d+ observed\), 4 textures examined", said), said
    if way == "kernel":
        assert np.array_equal(np.load(tmp_path / "texture_0000.npy"), np.ones((480, 640)))


@pytest.mark.parametrize("way", WAYS)
def test_pytorch(debugger_name, run_program, tmp_path, way):
    if not importlib.util.find_spec("torch"):
        pytest.skip("needs PyTorch")
    (tmp_path / "program.py").write_text(TORCH)
    status, output, said = run_under(
        run_program, tmp_path, way, [sys.executable, "program.py"], "*"
    )
    assert (status, output) == (0, f"{4950 + 100 * 28}\n"), said


@pytest.mark.alone
@pytest.mark.parametrize("driver", ["known", "unknown"])
@pytest.mark.parametrize("stream", ["default", "non-blocking"])
def test_a_dump_just_after_a_launch(debugger, tmp_path, stream, driver):
    if driver == "unknown":
        debugger.program_env = {"LD_LIBRARY_PATH": drivers.secretive(debugger.directory)}
        debugger.launch().run("set texdump record on")
    debugger.start("late_writes", stream)
    assert "note" not in debugger.run("texdump values out.npy --size 64")
    assert np.load(tmp_path / "out.npy").tolist() == [1] * 64
    debugger.run('tbreak ready if $texel(values, 63, "--size 64") == 2\ncontinue')
    assert "note" not in debugger.run("texdump values out.npy --size 64")
    assert np.load(tmp_path / "out.npy").tolist() == [2] * 64
    debugger.run("tbreak ready\ncontinue")
    assert debugger.value('$texstat(values, "min", "--size 64")') == 3
    debugger.finish()
