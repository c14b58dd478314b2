"""Where a core file's profile may come from, and what becomes of one that is not sound."""

import ctypes
import errno
import os
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.debugger import Debugger
from support.shuffled import SMALL_SCENE, Cores, Machine

ARRAYS = [each for each in SMALL_SCENE if each.resource != "pitch2d"]
REMEDY = "run `texdump doctor` on the program's machine, and copy the profile that it names"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The cores of a program on build 901, their profile, and two profiles that are not theirs."""
    if not shutil.which("gdb"):
        pytest.skip("needs gdb")
    folder = tmp_path_factory.mktemp("made")
    debugger = Debugger("gdb", folder, standin=True, loader=None)
    try:
        cores = Cores(debugger, SMALL_SCENE)
    finally:
        debugger.close()
    machines = (Machine(folder), Machine(folder, "902"), Machine(folder, architecture=121))
    own, build, gpu = (Path(each.renew()["path"]) for each in machines)
    return SimpleNamespace(
        cores=cores,
        name=own.name,
        own=own.read_text(),
        other_build=build.read_text(),
        other_gpu=gpu.read_text(),
    )


def in_cache(machine, name):
    machine.cache.mkdir(parents=True, exist_ok=True)
    return machine.cache / name


def refused(made, machine, **options):
    return made.cores.refused(machine.read(made.cores, **options))


def relabelled(made):
    """Another build's numbers under this one's name."""
    return "".join(made.own.splitlines(True)[:4] + made.other_build.splitlines(True)[4:])


SPOILT = {
    "empty": lambda made: "",
    "truncated": lambda made: made.own[: made.own.index("swizzle.4")],
    "one digit": lambda made: made.own.replace("swizzle.4 1 ", "swizzle.4 3 "),
    "another format": lambda made: made.own.replace("profile 1\n", "profile 12\n"),
    "a field fewer": lambda made: re.sub(r"array\.down .*\n", "", made.own),
    "a field more": lambda made: made.own.replace("array.down", "array.up 8\narray.down"),
    "another build's": lambda made: made.other_build,
    "relabelled": relabelled,
    "another GPU's": lambda made: made.other_gpu,
}


@pytest.mark.parametrize("kind", SPOILT)
def test_a_profile_that_does_not_hold_is_refused_or_learnt_again(made, tmp_path, kind):
    elsewhere, here = Machine(tmp_path / "elsewhere", "902"), Machine(tmp_path / "here")
    for machine in (elsewhere, here):
        in_cache(machine, made.name).write_text(SPOILT[kind](made))
    refusals = refused(made, elsewhere)
    # Only the tiling depends on the GPU.
    assert list(refusals) == (ARRAYS if kind == "another GPU's" else SMALL_SCENE)
    assert all(REMEDY in message for message in refusals.values())
    assert refused(made, here) == {} and here.lessons() == 1
    assert (here.cache / made.name).read_text() == made.own


@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir])
def test_something_else_with_a_profiles_name(made, tmp_path, make):
    machine = Machine(tmp_path)
    make(in_cache(machine, made.name))
    assert refused(made, machine) == {} and machine.lessons() == 1
    assert [each.name for each in machine.cache.iterdir()] == [made.name]


COPIES = {
    "as it is": lambda text: text,
    "from Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "with blank lines": lambda text: f"\n{text}\n\n  \n",
    "without the last newline": str.rstrip,
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_serves_on_a_machine_with_another_driver(made, tmp_path, kind):
    machine = Machine(tmp_path, "902")
    in_cache(machine, "from the cluster (2).profile").write_bytes(COPIES[kind](made.own).encode())
    in_cache(machine, "a.profile").write_text(made.other_build)
    in_cache(machine, "b.profile").write_text(made.other_gpu)
    assert refused(made, machine) == {} and machine.lessons() == 0


def test_a_copy_beside_the_core(made, tmp_path):
    machine = Machine(tmp_path, "902")
    host = shutil.copy(made.cores.host, tmp_path)
    answer = machine.ask("read", host, made.cores.gpu)
    assert "no profile of driver 901.1.2" in answer and "does not have that driver" in answer
    (tmp_path / "job.profile").write_text(made.own)
    assert made.cores.refused(machine.ask("read", host, made.cores.gpu)) == {}
    assert machine.lessons() == 0 and not list(machine.cache.iterdir())


def test_the_same_driver_with_another_gpu(made, tmp_path):
    refusals = refused(made, Machine(tmp_path, architecture=121))
    assert list(refusals) == ARRAYS
    assert all(f"GPU is another kind; {REMEDY}" in message for message in refusals.values())


def test_eight_ranks_take_one_lesson(made, tmp_path):
    machine = Machine(tmp_path)
    ranks = [machine.start("read", made.cores.host, made.cores.gpu) for _ in range(8)]
    assert [made.cores.refused(machine.answer(rank)) for rank in ranks] == [{}] * 8
    assert machine.lessons() == 1
    assert [each.read_text() for each in machine.cache.iterdir()] == [made.own]


def obey_permissions():
    """Makes even root's next program do so, by PR_CAPBSET_DROP of CAP_DAC_OVERRIDE."""
    ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


def test_a_read_only_cache(made, tmp_path):
    empty, filled = Machine(tmp_path / "empty"), Machine(tmp_path / "filled")
    empty.cache.mkdir(parents=True)
    in_cache(filled, made.name).write_text(made.own)
    for machine, lessons in ((empty, 1), (filled, 0)):
        machine.cache.chmod(0o555)
        assert refused(made, machine, preexec_fn=obey_permissions) == {}
        assert machine.lessons() == lessons
    assert empty.renew(preexec_fn=obey_permissions)["save_errno"] == errno.EACCES
    assert not list(empty.cache.iterdir())


@pytest.mark.parametrize(("root", "reason"), [(None, errno.ENOENT), (os.devnull, errno.ENOTDIR)])
def test_no_place_for_a_cache(made, tmp_path, root, reason):
    machine = Machine(tmp_path)
    machine.env.update(XDG_CACHE_HOME=root, HOME=None)
    assert refused(made, machine) == {} and machine.lessons() == 1
    assert machine.renew()["save_errno"] == reason
