"""Runs a program in each of texdump's ways, which must make no difference to it."""

import shlex

import pytest

from . import machine
from .history import SHELL

WAYS = ("gdb", "kernel", "check")


def variant(name):
    """A test program that not every machine can build."""
    if not machine.program(name).exists():
        pytest.skip(f"this machine's compiler and libraries cannot build {name}")
    return machine.program(name)


def run_under(run_program, tmp_path, way, command, kernel, env=None):
    """Returns the program's status and standard output, and what else was printed.

    Under "kernel", the arguments of that kernel's first launch are dumped.
    """
    program, *arguments = map(str, command)
    if way == "gdb":
        # The variables are for the program alone, and the user may set them at any time.
        lines = [f"set environment {name}={value}" for name, value in (env or {}).items()]
        lines += [f"run {shlex.join(arguments)} >output", "quit $_exitcode"]
        script = [word for line in lines for word in ("-ex", line)]
        done = run_program(SHELL, "gdb", "-nx", "-batch", *script, program)
        return done.returncode, (tmp_path / "output").read_text(), done.stdout + done.stderr
    options = {
        "kernel": ["--kernel", kernel, "--args", "--limit=1", "--out", "{name}.npy"],
        "check": ["check", "--error-exitcode=9"],
    }[way]
    variables = [f"{name}={value}" for name, value in (env or {}).items()]
    done = run_program(SHELL, *options, "--", "env", *variables, program, *arguments)
    return done.returncode, done.stdout, done.stderr
