"""Turns the return addresses of a recorded stack into the program's own functions and lines.

The frames of the CUDA runtime, of nvcc's launch stubs and of the code that starts the program or a
thread are left out, since the user did not write them. In a Python program, the frames of the
Python code take the place of the interpreter's, and of the libraries through which it calls CUDA.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import os
import re
import time
from typing import Iterator, Sequence

import gdb

from ...native import lib
from ...text.history import Frame
from ..session import any_session
from ..target.names import answer, file_of, library_at, short_name

#: This matches the names of the runtime's functions and of the launch stubs that nvcc generates.
_CUDA_FUNCTION = re.compile(
    r"(?:cudaError(?:_t)? )?(?:libcudart_static|_*cuda[A-Z]|__cudart|cudart::"
    r"|__device_stub_|__wrapper__device_stub)"
)
#: This matches the output of `info symbol`.
_SYMBOL = re.compile(r"(.*?)(?: \+ \d+)? in section ")
#: This matches the producer of code that is surely not optimised. Only GCC lists its options there.
_UNOPTIMISED = re.compile(r"GNU (?!.* -O(?!0))")
_ADDR2LINE_SECONDS, _SLOW_SECONDS = 20, 0.5
_slow_binaries: set[str] = set()
_BEFORE_MAIN = ("__libc_start", "start_thread", "_start", "clone", "__clone")
_STARTS_THREADS = re.compile(
    r"(0x\w+ in )?lib(c|stdc\+\+|c\+\+)(\.so|-\d)"
    r"|(void )?std::(thread::|__invoke)|execute_native_thread"
)
#: These match the interpreter's file and functions, and the paths of Python's CUDA bindings.
_INTERPRETER_FILE = re.compile(r"/(lib)?python\d[^/]*$")
_INTERPRETER_FUNCTION = re.compile(r"_?Py[A-Za-z]*_")
_BINDINGS = re.compile(
    r"((?P<elsewhere>/)(?=cupy|numba|pycuda)|/(site|dist)-packages/)"
    r"(?P<package>cupy|numba|pycuda|triton|cuda|torch|jax|warp)"
    r"(x|lib|_backends|_cuda|_plugins)?(?=/)"
    r"|/(libffi|_ctypes|_cffi_backend)[^/]*$|/ctypes/"
)


def _binding(path: str) -> re.Match[str] | None:
    """Matches a binding's file. A user's folder may have such a name too, but is no package."""
    for found in _BINDINGS.finditer(path):
        if not found["elsewhere"] or os.path.exists(f"{path[: found.end()]}/__init__.py"):
            return found
    return None


def is_cuda_function(function: str) -> bool:
    return bool(_CUDA_FUNCTION.match(function))


@functools.lru_cache(maxsize=None)
def _line_from_addr2line(binary: str, offset: int) -> tuple[str | None, int]:
    """Returns the file and line at an offset in a binary, or (None, 0) if it has none."""
    import subprocess

    command, start = ["addr2line", f"--exe={binary}", hex(offset)], time.monotonic()
    printed = b""
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.run(command, capture_output=True, timeout=_ADDR2LINE_SECONDS).stdout
    if time.monotonic() - start > _SLOW_SECONDS:
        _slow_binaries.add(binary)
    found = re.match(r"(.+):([1-9]\d*)", os.fsdecode(printed))
    return (found[1], int(found[2])) if found else (None, 0)


def _line_in(block: gdb.Block, address: int, offset: int | None) -> tuple[str | None, int]:
    """Returns the file and line of an address in the function whose block this is.

    In optimised code, gdb drops some of the lines that share an address with an inlined function's,
    and then gives an earlier line. So addr2line is asked too. Where that is slow, it is asked only
    if gdb is plainly wrong, in that it names another file than the function's own.
    """
    place = gdb.find_pc_line(address)
    if not place.symtab:
        return None, 0
    # An inlined function's symbol has the file of its caller, but its variables have its own.
    inlined = block.superblock and not block.superblock.is_static
    local_symbol = next(iter(block), None) if inlined else block.function
    file, binary = file_of(place.symtab), file_of(place.symtab.objfile)
    is_wrong = local_symbol and local_symbol.symtab and file_of(local_symbol.symtab) != file
    is_doubtful = not _UNOPTIMISED.match(place.symtab.producer or "")
    if offset and (is_wrong or (is_doubtful and binary not in _slow_binaries)):
        other_file, line = _line_from_addr2line(binary, offset)
        if line and (is_wrong or line != place.line):
            return other_file, line
    return (None, 0) if is_wrong else (file, place.line)


def _frames_at(target: lib.td_target, address: int) -> Iterator[Frame]:
    """Yields the frames at an address, innermost first. Inlining makes more than one."""
    place = lib.td_code_place_of(target, address)
    module = os.fsdecode(place.module) if place.module else None
    offset = place.offset if module else None
    where = (address, module, offset)
    block = gdb.block_for_pc(address)
    functions = []
    while block:
        functions += [(block, block.function)] if block.function else []
        block = block.superblock
    file, line = _line_in(functions[0][0], address, offset) if functions else (None, 0)
    for _, function in functions:
        yield Frame(short_name(function.print_name), file, line if file else None, *where)
        file, line = file_of(function.symtab) or None, function.line
    if not functions:
        symbol = _SYMBOL.match(answer(f"info symbol {address}"))
        yield Frame(short_name(symbol[1]) if symbol else _nameless(*where), None, None, *where)


def _nameless(address: int, module: str | None, offset: int | None) -> str:
    """Names code that has no symbol. A core file may lack the header that tells its offset."""
    if module:
        return f"{os.path.basename(module)}+{offset:#x}"
    library = os.path.basename(library_at(address))
    return f"{address:#x} in {library}" if library else f"{address:#x}"


def frames(addresses: Sequence[int], kernel: str = "") -> list[Frame]:
    """Does what `of_recorded` does, for return addresses that the debugger has found."""
    return of_recorded(lib.td_stack(frames=tuple(addresses)), kernel)


def of_recorded(stack: lib.td_stack, kernel: str = "") -> list[Frame]:
    """Returns the frames from the call into CUDA up to main, innermost first.

    The host function that has the name of `kernel`, and only launches it, is left out.
    """
    with any_session() as session:
        found = _up_to_main(session.target, stack, kernel)
        python = [_python_frame(session.target, each) for each in stack.python if each.file]
    if python:
        native = itertools.takewhile(lambda each: not _is_of_interpreter(each), found)
        own = [each for each in native if not _binding(each.module or "")]
        callers = itertools.dropwhile(lambda each: _binding(each.file or ""), python)
        return own + (list(callers) or python)
    while found[1:] and _STARTS_THREADS.match(found[-1].function):
        found.pop()
    return found


def _python_frame(target: lib.td_target, frame: lib.td_python_frame) -> Frame:
    function = os.fsdecode(lib.td_recorded_text(target, frame.function))
    return Frame(function, os.fsdecode(lib.td_recorded_text(target, frame.file)), frame.line, 0)


def _is_of_interpreter(frame: Frame) -> bool:
    return bool(
        _INTERPRETER_FILE.search(frame.module or "") or _INTERPRETER_FUNCTION.match(frame.function)
    )


def _up_to_main(target: lib.td_target, stack: lib.td_stack, kernel: str) -> list[Frame]:
    # A return address may be on the next line already, but the byte before it is in the call.
    calls = [address - 1 for address in stack.frames if address]
    # Symbols tell CUDA's own frames best. Without them the plugin does, by their code.
    unnamed = lib.td_cuda_frames(target, stack, bool(kernel)) if any(map(_is_unnamed, calls)) else 0
    found: list[Frame] = []
    for depth, address in enumerate(calls):
        in_runtime = "libcudart" in os.path.basename(library_at(address))
        in_runtime = in_runtime or (depth < unnamed and _is_unnamed(address))
        for frame in _frames_at(target, address):
            if frame.function.startswith(_BEFORE_MAIN):
                return found
            is_stub = not found and kernel in (frame.function, frame.function.partition(" ")[2])
            if in_runtime or is_cuda_function(frame.function) or (kernel and is_stub):
                found.clear()
            else:
                found.append(frame)
            if frame.function == "main":
                return found
    return found


def _is_unnamed(address: int) -> bool:
    return not _SYMBOL.match(answer(f"info symbol {address}"))


def library(addresses: Sequence[int]) -> str:
    """Returns the library that made the call into CUDA, or "" if the program itself did.

    The libraries of one Python package count as one.
    """
    names = (library_at(each) for each in addresses if each)
    name = next((each for each in names if "libcudart" not in os.path.basename(each)), "")
    binding = _binding(name)
    return (binding and binding["package"]) or name
