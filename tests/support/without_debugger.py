"""Calls the plugin in a process of its own, since a process keeps each profile that it has used.

    renew DRIVER [TIMEOUT]          learns a profile, and prints its summary
    read CORE GPU-CORE              prints each handle's levels as checksums
    variable CORE SYMBOL KERNELS    prints a variable's address, size and number of matches

The output is JSON. Where the plugin refuses, its message stands in place of the answer.
"""

import contextlib
import ctypes
import json
import sys
import zlib

from texdump import locations
from texdump.errors import Error
from texdump.native import lib

from . import machine


def options(timeout=60):
    helper = locations.native("texdump-helper").encode()
    return lib.td_options(timeout=float(timeout), helper_path=helper)


def answer(function, *arguments):
    try:
        return function(*arguments)
    except Error as error:
        return str(error)


def renew(driver, *timeout):
    summary = lib.td_profile_renew(options(*timeout), driver.encode())
    numbers = {name: getattr(summary, name) for name in ("architecture", "parts", "save_errno")}
    return {**numbers, "path": summary.path.decode(), "version": summary.driver.version.decode()}


def checksums(target, description):
    texture, sums = lib.td_texture_init(target, description), []
    try:
        for level in range(description.layout.levels):
            part = lib.td_level_part(description.layout, level)
            buffer = ctypes.create_string_buffer(lib.td_part_bytes(description.layout.format, part))
            lib.td_source_read_part(lib.td_texture_stored(texture), part, buffer)
            sums.append(zlib.crc32(buffer))
    finally:
        lib.td_texture_release(texture)
    return sums


@contextlib.contextmanager
def opened(**cores):
    borrowed = (lib.td_debugger(), lib.td_stop(pid=1, **cores), options())
    target = lib.td_target_open(*borrowed)
    yield target
    lib.td_target_destroy(target)


def read(core, gpu_core):
    with opened(core=core.encode(), gpu_core=gpu_core.encode()) as target:
        listed = lib.td_target_list(target)
        return {it.handle: answer(checksums, target, it) for it in listed.items[: listed.count]}


def variable(core, symbol, kernels):
    with opened(core=core.encode()) as target:
        found = lib.td_target_variable(target, symbol.encode(), kernels.encode())
        return found.address, found.size, found.matches


if __name__ == "__main__":
    locations.native_dir = str(machine.BUILD / "lib")
    job = {"renew": renew, "read": read, "variable": variable}[sys.argv[1]]
    print(json.dumps(answer(job, *sys.argv[2:])))
