"""--kernel, --args, check and --sync on the stand-ins for drivers 535 and 550."""

import re
import shutil
import subprocess

import numpy as np
import pytest
from support import exports, machine, nvcc
from support.history import SHELL, marks, outline, report_in

pytestmark = [
    pytest.mark.standin,
    pytest.mark.only("gdb"),
    pytest.mark.usefixtures("debugger_name"),
]
both = pytest.mark.parametrize("version", [535, 550])
LOADING = machine.program("loading")
TAKE = "_Z4takeyyy"
SOURCE = """
typedef unsigned long long handle;
__global__ void take(handle, handle, handle) {}
extern "C" __global__ void copy_out(char *, const char *, unsigned long) {}
"""
#: Each way of loading, with an image that it takes.
WAYS = [
    ("data", "ptx"),
    ("ex", "cubin"),
    ("fat", "lz4"),
    ("file", "only-ptx"),
    ("library", "cubin"),
    ("library-file", "ptx"),
    ("library-module", "lz4"),
    ("runtime", "best"),
]
DEAD = ("dead-handle", "note", 1, {"given": "give", "destroyed": "destroy"})


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    best = "zstd" if nvcc.has_zstd() else "lz4"
    head = ".version 7.0\n.target sm_50\n.address_size 64\n"
    (folder / "short.ptx").write_text(f"{head}.entry {TAKE}(.param .u64 a) {{ ret; }}")
    return {
        "short": folder / "short.ptx",
        "ptx": nvcc.build(SOURCE, folder / "a.ptx"),
        "cubin": nvcc.build(SOURCE, folder / "a.cubin", "-arch=sm_90"),
        "lz4": nvcc.fatbin(SOURCE, folder / "a.fatbin", ["sm_75", "sm_90"], "lz4"),
        "best": nvcc.fatbin(SOURCE, folder / "b.fatbin", ["sm_90"], best),
        "only-ptx": nvcc.fatbin(SOURCE, folder / "c.fatbin", ["sm_75", "compute_75"], "plain"),
    }


@pytest.fixture
def check(run_program, tmp_path):
    def run(version, *command, **variables):
        """Returns the report of a program that has run to its end."""
        words = ["check", "--report=report.json", "--", *command]
        done = run_program(SHELL, *words, env={**machine.old_driver(version), **variables})
        report = report_in(tmp_path)
        assert (done.stdout, done.returncode) == ("OK\n", 1 - report["complete"]), done.stderr
        return report

    return run


def findings_of(report):
    assert report["complete"], report["problems"]
    return outline(report["findings"], marks("loading.c"))


def values_in(folder, pattern):
    """The one value that fills each dump."""
    arrays = [np.load(path) for path in sorted(folder.glob(pattern))]
    assert all(each.shape == (64,) and len(set(each)) == 1 for each in arrays), arrays
    return [each[0] for each in arrays]


def recording(debugger):
    debugger.launch().run("set texdump record on")
    return debugger


@pytest.mark.parametrize(("version", "cuda"), [(535, 12020), (550, 12040)])
def test_a_stand_in_lacks_just_the_calls_that_came_after_its_driver(version, cuda):
    def exports(folder):
        listing = subprocess.check_output(["nm", "-D", "--defined-only", folder / "libcuda.so.1"])
        return set(listing.decode().split()[2::3])

    typedefs = nvcc.header("cudaTypedefs.h")
    if "cuCtxRecordEvent" not in typedefs:
        pytest.skip("this Toolkit does not date the newer calls")
    lists = "".join(
        (machine.ROOT / "driver" / name).read_text() for name in ("api.h", "recorder/recorder.h")
    )
    later = {
        name
        for name in re.findall(r"X\((cu[^\W_]+)", lists)
        if min(map(int, re.findall(rf"PFN_{name}_v(\d+)", typedefs))) > cuda
    }
    if cuda < 12030:
        later.add("cuGraphGetEdges_v2")  # The recorder falls back on its first version.
    assert exports(machine.STANDIN) - exports(machine.STANDIN / str(version)) == later


@both
def test_kernel_and_args_after_each_way_of_loading(debugger, images, tmp_path, version):
    recording(debugger)
    for way, image in WAYS:
        debugger.load(
            "loading", way, images[image], "copy_out", "copy", env=machine.old_driver(version)
        )
        debugger.run(f"delete\ntexwatch --args {way}/before_{{name}}.npy --kernel copy_*")
        debugger.finish(f"texwatch --args {way}/after_{{name}}.npy --kernel copy_* --after\nrun")
        assert values_in(tmp_path / way, "before_arg0_*") == [0, 1, 2], way
        assert values_in(tmp_path / way, "before_arg1_*") == [1, 2, 3], way
        assert values_in(tmp_path / way, "after_arg0_*") == [1, 2, 3], way


@both
def test_the_shell_program(run_program, images, tmp_path, version):
    options = ["--kernel=copy_out", "--args", "--after", "--sync", "--out={name}.npy"]
    program = [LOADING, "runtime", images["best"], "copy_out", "copy"]
    done = run_program(
        SHELL, *options, "--debugger=gdb", "--", *program, env=machine.old_driver(version)
    )
    assert (done.returncode, done.stdout) == (0, "OK\n"), done.stderr
    assert values_in(tmp_path, "arg0_*") == [1, 2, 3]


@both
@pytest.mark.parametrize("way", ["data", "library-module"])
def test_args_follow_a_handle_to_its_next_kernel(debugger, images, version, way):
    steps = [way, images["short"], TAKE, "first", "reload", way, images["lz4"], TAKE, "live"]
    recording(debugger).start(
        "loading", *steps, at="cuLaunchKernel", env=machine.old_driver(version)
    )
    assert [each["name"] for each in debugger.json("texinfo --args --json")] == ["arg0"]
    debugger.run("tbreak cuLaunchKernel\ncontinue")
    assert [each["name"] for each in debugger.json("texinfo --args --json")] == ["arg2"]
    assert "take" in debugger.run("texinfo --args")
    debugger.finish()


@both
@pytest.mark.parametrize(("way", "image"), [*WAYS, ("built-in", "short")])
def test_check_finds_a_dead_handle(check, images, version, way, image):
    name = "take" if way == "built-in" else TAKE
    report = check(version, LOADING, way, images[image], name, "live", "dead")
    assert findings_of(report) == [DEAD]
    assert "take" in report["findings"][0]["message"]


@both
def test_check_passes_a_correct_program(check, images, version):
    report = check(version, LOADING, "runtime", images["best"], TAKE, "live", "live")
    assert findings_of(report) == []
    assert (report["coverage"]["launches"], report["coverage"]["textures"]) == (2, 4)
    assert report["coverage"]["examined"] > 0


@both
def test_check_follows_a_handle_to_its_next_kernel(check, images, version):
    """The short kernel does not take the dead texture that follows its one argument."""
    short, long = (["data", images[each], TAKE] for each in ("short", "cubin"))
    assert findings_of(check(version, LOADING, *long, "live", "reload", *short, "first")) == []
    assert findings_of(check(version, LOADING, *short, "first", "reload", *long, "dead")) == [DEAD]


def test_a_librarys_kernel_outlives_a_context(check, images):
    report = check(535, LOADING, "library", images["lz4"], TAKE, "live", "reset", "dead")
    assert findings_of(report) == [DEAD]


def test_check_heeds_a_forced_compilation_of_ptx(check, images):
    report = check(535, LOADING, "data", images["best"], TAKE, "dead", CUDA_FORCE_PTX_JIT="1")
    assert "no cubin or PTX for sm_90" in " ".join(report["problems"])


def test_a_load_that_was_not_seen_never_gets_an_earlier_kernels_parameters(check, debugger, images):
    steps = ["data", images["cubin"], TAKE, "live", "reload", "private", images["short"], TAKE]
    report = check(535, LOADING, *steps, "first")
    assert not report["complete"] and not report["findings"]
    assert "did not see its code being loaded" in " ".join(report["problems"])

    recording(debugger).start(
        "loading", *steps, "first", at="cuLaunchKernel", env=machine.old_driver(535)
    )
    debugger.run("tbreak cuLaunchKernel\ncontinue")
    assert "did not see its code being loaded" in debugger.fails("texinfo --args")
    debugger.finish()


def test_a_kernel_of_unknown_parameters_does_not_disturb_the_watch_of_another(
    run_program, images, tmp_path
):
    steps = ["private", images["short"], TAKE, "first", "beside", "data", images["ptx"]]
    options = ["--kernel=copy_out", "--args", "--out={name}.npy", "--debugger=gdb"]
    done = run_program(
        SHELL, *options, "--", LOADING, *steps, "copy_out", "copy", env=machine.old_driver(535)
    )
    assert (done.returncode, done.stdout) == (0, "OK\n"), done.stderr
    assert values_in(tmp_path, "arg1_*") == [1, 2, 3]


def test_without_a_recording_the_errors_ask_for_one(debugger):
    debugger.start("streams", at="cuLaunchKernel", env=machine.old_driver(535))
    assert "set texdump record on" in debugger.fails("texinfo --args")
    debugger.run("tbreak ready\ncontinue")
    error = debugger.fails("texdump filled a.npy --sync --assume-no-capture")
    assert "set texdump record on" in error
    debugger.finish()


@both
@pytest.mark.parametrize("option", ["", "--sync"])
@pytest.mark.parametrize("steps", ["", "reset", "wait destroy", "destroy wait-all", "churn"])
def test_a_dump_waits_for_every_stream(debugger, tmp_path, version, option, steps):
    recording(debugger).start("streams", *steps.split(), env=machine.old_driver(version))
    assert "note" not in debugger.run(f"texdump filled a.npy {option}").replace("[constant]", "")
    assert values_in(tmp_path, "a.npy") == [7]
    debugger.finish()


def test_sync_at_the_drivers_call_in_a_copy_that_is_made_old(debugger, tmp_path):
    """The GPU's test of old drivers gets its driver in this way."""
    shutil.copy(machine.STANDIN / "libcuda.so.1", tmp_path)
    exports.hide(tmp_path / "libcuda.so.1", exports.AFTER_535)
    debugger.start("relay", "plain", at="cuLaunchKernel", env={"LD_LIBRARY_PATH": str(tmp_path)})
    assert "only a recording" in debugger.fails("texinfo --args")
    debugger.finish()
    debugger.run("set texdump record on\nbreak cuLaunchKernel\nrun\ncontinue")
    assert "inside the driver" in debugger.fails("texdump --args {name}.npy --sync")
    middle = debugger.json("texinfo --args --json")[1]["handle"]
    debugger.run(f"finish\ntexdump {middle} a.npy --kind pointer --as uint8 --size 64 --sync")
    assert values_in(tmp_path, "a.npy") == [1]
    debugger.finish()


@both
def test_sync_and_live_fail_while_the_gpu_is_busy(debugger, version):
    recording(debugger).start("streams", env=machine.old_driver(version))
    debugger.run("set var *(int *)&standin_busy = 1")
    assert "still busy" in debugger.fails("texdump filled a.npy --sync --timeout 0.2")
    assert "needs an idle GPU" in debugger.fails("texdump filled a.npy --sampled --live")
    debugger.run("set var *(int *)&standin_busy = 0")
    debugger.finish()


@both
@pytest.mark.parametrize(
    ("step", "reason"), [("destroy", "destroyed a stream"), ("crowd", "could not list")]
)
def test_a_stream_that_cannot_be_waited_for_is_never_passed_over(debugger, version, step, reason):
    recording(debugger).start("streams", step, env=machine.old_driver(version))
    assert reason in debugger.fails("texdump filled a.npy --sync")
    assert "non-blocking" in debugger.run("texdump filled a.npy")
    debugger.finish()


@both
def test_sync_leaves_a_capture_whole(debugger, version):
    recording(debugger).start("habits", "capture", "ready", env=machine.old_driver(version))
    assert "capturing" in debugger.fails("texdump table a.npy --sync")
    assert "note" not in debugger.run("tbreak ready\ncontinue\ntexdump table a.npy --sync")
    debugger.finish()


@pytest.mark.parametrize("variant", ["asan", "tsan"])
def test_check_of_a_program_with_a_sanitizer(check, variant):
    if not machine.program(f"habits_{variant}").exists():
        pytest.skip("this compiler lacks the sanitizer")
    report = check(535, machine.program(f"habits_{variant}"), "frames=20", "mistake")
    assert report["complete"] and "dead-handle" in [each["id"] for each in report["findings"]]
