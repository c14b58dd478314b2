"""Fixtures and markers. docs/contributing/testing.md describes them."""

import fcntl
import os
import shutil
import subprocess

import pytest

pytest.register_assert_rewrite("support")

from support import machine  # noqa: E402
from support.debugger import Debugger  # noqa: E402
from support.process import TIMEOUT, Process  # noqa: E402
from texdump import locations  # noqa: E402

#: The shell program says this if its debugger ends with any status but 0.
_DEBUGGER_FAILED = "the debugger failed"
_opened = pytest.StashKey[list]()


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        shutil.rmtree(machine.CACHE, ignore_errors=True)
    os.environ["XDG_CACHE_HOME"] = str(machine.CACHE)
    locations.native_dir = str(machine.BUILD / "lib")
    machine.has_gpu()


def pytest_report_header():
    return f"texdump: {machine.BUILD}, on {'the GPU' if machine.has_gpu() else 'the stand-in'}"


def pytest_generate_tests(metafunc):
    if "debugger_name" in metafunc.fixturenames:
        only = metafunc.definition.get_closest_marker("only")
        metafunc.parametrize("debugger_name", only.args if only else machine.DEBUGGERS)


def pytest_runtest_setup(item):
    in_gpu_folder = item.path.parent == machine.ROOT / "tests" / "gpu"
    if in_gpu_folder or item.get_closest_marker("gpu"):
        require(machine.has_gpu(), "needs a GPU")


def is_alone(item):
    """Unless a test is for gdb, it may start a cuda-gdb."""
    if item.get_closest_marker("alone"):
        return True
    return not hasattr(item, "callspec") or item.callspec.params.get("debugger_name") != "gdb"


def pytest_collection_modifyitems(items):
    if machine.has_gpu():
        items.sort(key=is_alone)


@pytest.fixture(autouse=True)
def gpu_turn(request, standin):
    """Several cuda-gdbs on one GPU stall each other and miss stops, with or without texdump."""
    with open(machine.BUILD / "gpu.lock", "w") as lock:
        runs_programs = {"new_debugger", "run_program", "start"} & set(request.fixturenames)
        if runs_programs and machine.has_gpu() and not standin:
            fcntl.flock(lock, fcntl.LOCK_EX if is_alone(request.node) else fcntl.LOCK_SH)
        yield


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("TEXDUMP_REQUIRE_GPU") == "1" else pytest.skip)(reason)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed:
        for opened in item.stash.get(_opened, []):
            report.sections.append((f"{opened.name} transcript", opened.transcript[-20000:]))


@pytest.fixture
def standin(request):
    """Whether the test is marked to use the stand-in even where there is a GPU."""
    return request.node.get_closest_marker("standin") is not None


@pytest.fixture
def new_debugger(request, debugger_name, standin, tmp_path):
    """Makes further debuggers for a test; they are closed when it ends."""
    require(shutil.which(debugger_name), f"needs {debugger_name}")
    opened = request.node.stash.setdefault(_opened, [])

    def create(**options):
        opened.append(Debugger(debugger_name, tmp_path, standin, **options))
        return opened[-1]

    yield create
    statuses = [debugger.close() for debugger in opened]
    assert not any(statuses), f"a debugger has ended with a status of {statuses}"


@pytest.fixture
def debugger(new_debugger):
    """A fresh gdb, and in a second run of the test a fresh cuda-gdb, working in tmp_path."""
    return new_debugger()


@pytest.fixture
def run_program(standin, tmp_path):
    """Runs a test program or any other command to its end, with the driver that the test gets."""

    def run(program, *arguments, env=None, **options):
        done = subprocess.run(
            [machine.program(program), *map(str, arguments)],
            env={**os.environ, **machine.driver_environment(standin), **(env or {})},
            **{
                "cwd": tmp_path,
                "capture_output": True,
                "text": True,
                "timeout": TIMEOUT,
                **options,
            },
        )
        assert _DEBUGGER_FAILED not in str(done.stderr), done.stderr
        return done

    return run


@pytest.fixture
def start(tmp_path, standin):
    """Starts a command whose input and output the test handles while it runs."""
    started = []

    def create(*command, **env):
        started.append(Process(command, {**machine.driver_environment(standin), **env}, tmp_path))
        return started[-1]

    yield create
    for process in started:
        process.close()
        assert _DEBUGGER_FAILED not in process.transcript, process.transcript
