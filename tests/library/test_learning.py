"""What a lesson learns from the stand-ins: fair ones, and ones that crash, hang or are full."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import shuffled
from support.shuffled import BUILDS, PARTS, TILINGS, Machine, parts_of

#: TD_HELPER_START_SECONDS, which a lesson adds to its timeout.
START_SECONDS = 20
#: The three hold the same address wherever one of them is read.
ADDRESSES = ("allocation_address", "allocation_host_address", "allocation_placed")


def fields_of(text):
    lines = map(str.split, text.lower().replace(".", "_").splitlines())
    return {name: values for name, *values in lines}


def own_layout(machine):
    """The stand-in's offsets, with its paths as a profile has them."""
    code = "import ctypes; ctypes.CDLL('libcuda.so.1').standin_print_layout()"
    own = fields_of(subprocess.check_output([sys.executable, "-c", code], env=machine.env).decode())
    own["sampler_address"] = [own.pop(f"sampler_address_{axis}")[0] for axis in "xyz"]
    own["context_streams"] = ["2", *own["context_child"], *own["context_streams"], "0"]
    for name in ("context_table", "context_tree", "allocation_to_flags"):
        own[name] = ["1", *own[name], "0", "0"]
    return {**own, "allocation_to_origin": own["allocation_to_flags"]}


def assert_learns_everything(machine):
    summary = machine.renew()
    assert parts_of(summary) == set(PARTS)
    own, learnt = own_layout(machine), fields_of(Path(summary["path"]).read_text())
    addresses = [own[name] for name in ADDRESSES]
    for name in ADDRESSES[:2]:
        assert learnt[name] in addresses
        del own[name]
    assert {name: learnt[name] for name in own} == own
    assert machine.lessons() == 1
    return summary


@pytest.mark.parametrize("build", BUILDS)
def test_every_part_is_learnt_with_the_stand_ins_own_offsets(tmp_path, build):
    machine = Machine(tmp_path, build)
    summary = assert_learns_everything(machine)
    assert (summary["version"], summary["architecture"]) == (f"{build}.1.2", BUILDS[build])
    assert summary["save_errno"] == 0
    assert list(machine.cache.iterdir()) == [Path(summary["path"])]


# With 903 a list of objects comes before a context's child, and a view before its flag. With 912
# a green context's parent is at offset 0.
@pytest.mark.parametrize("seed", [1, 2, 3, 4, 903, 912])
def test_other_shuffles(tmp_path, seed):
    assert_learns_everything(Machine(tmp_path, seed=seed))


def test_the_two_builds_have_little_in_common(tmp_path):
    one, other = (own_layout(Machine(tmp_path, build)) for build in BUILDS)
    assert sum(one[name] == other[name] for name in one) < len(one) / 4
    swizzles = {tuple(own[name]) for own in (one, other) for name in own if "swizzle" in name}
    assert len(swizzles) == 2 * len(TILINGS)


def test_a_driver_that_hides_everything_gives_a_profile_without_parts(tmp_path):
    summary = Machine(tmp_path, ".").renew()
    assert (summary["parts"], summary["save_errno"]) == (0, 0)


@pytest.mark.parametrize(
    ("work", "lost", "helpers"),
    [
        ("green", {"green"}, 2),
        ("captures", {"streams"}, 2),
        ("references", {"references"}, 2),
        ("imports", {"origins", "faces", *TILINGS}, 2),
        ("modules", {"variables", "faces", *TILINGS}, 3),  # from PTX, and then by NVRTC
        # NVRTC takes 40 pthread keys. Its cubin loads, but the stand-in finds no variables in one.
        ("ptx", {"variables", "faces", *TILINGS}, 2),
    ],
)
def test_a_crash_in_an_optional_step_loses_only_what_needs_it(tmp_path, work, lost, helpers):
    machine = Machine(tmp_path, crash_in=work)
    assert set(PARTS) - parts_of(machine.renew()) == lost
    assert machine.lessons() == helpers


def test_a_crash_in_a_required_step_leaves_no_profile(tmp_path):
    machine = Machine(tmp_path, crash_in="arrays")
    assert "the helper died" in machine.renew()
    assert machine.lessons() == 1 and not machine.cache.exists()


def test_a_hang_in_a_required_step_ends_the_helper(tmp_path):
    machine = Machine(tmp_path, hang_in="arrays")
    assert "too slow to answer" in machine.renew(2 - START_SECONDS)
    assert machine.lessons() == 1 and not machine.cache.exists()


def test_a_full_gpu_leaves_no_profile(tmp_path):
    machine = Machine(tmp_path, full_if=tmp_path)
    assert "no room" in machine.renew()
    assert machine.lessons() == 1 and not machine.cache.exists()


def test_the_remedy_for_exclusive_mode_works(tmp_path):
    assert parts_of(Machine(tmp_path, exclusive=1).renew()) == set(PARTS)


def test_a_driver_that_is_not_there(tmp_path):
    assert not shuffled.driver("absent").exists()
    assert "the driver cannot be loaded here" in Machine(tmp_path, "absent").renew()
