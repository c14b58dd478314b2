"""From return addresses to the program's own functions and lines."""

from __future__ import annotations

import contextlib
import functools
import os
import re
from typing import Iterator, Sequence

import gdb

from ...text.history import Frame
from ..target.names import answer, file_of, library_at, short_name

_CUDAS_OWN = re.compile(
    r"(?:cudaError(?:_t)? )?(?:libcudart_static|_*cuda[A-Z]|__cudart|cudart::"
    r"|__device_stub_|__wrapper__device_stub)"
)
_SYMBOL = re.compile(r"(.*?)(?: \+ \d+)? in section ")
_TEXT = re.compile(r"(0x\w+) - (0x\w+) is \.text\b")
_SECONDS = 20
_BEFORE_MAIN = ("__libc_start", "start_thread", "_start", "clone", "__clone")
_STARTS_THREADS = re.compile(
    r"0x\w+ in lib(c|stdc\+\+|c\+\+)\.so|(void )?std::(thread::|__invoke)|execute_native_thread"
)


def is_cudas(function: str) -> bool:
    return bool(_CUDAS_OWN.match(function))


@functools.lru_cache(maxsize=None)
def _line_by_binutils(binary: str, offset: int) -> tuple[str | None, int]:
    import subprocess

    command = ["addr2line", "--section=.text", f"--exe={binary}", hex(offset)]
    with contextlib.suppress(OSError, subprocess.SubprocessError):
        printed = subprocess.run(command, capture_output=True, timeout=_SECONDS).stdout
        found = re.match(r"(.+):([1-9]\d*)", os.fsdecode(printed))
        if found:
            return found[1], int(found[2])
    return None, 0


def _line_in(block: gdb.Block, address: int) -> tuple[str | None, int]:
    """In optimised code, gdb drops a line that starts where an inlined header's line does."""
    place = gdb.find_pc_line(address)
    if not place.symtab:
        return None, 0
    # An inlined function's symbol stands where it is called, but its variables are at home.
    inlined = block.superblock and not block.superblock.is_static
    home = next(iter(block), None) if inlined else block.function
    if not home or not home.symtab or file_of(home.symtab) == file_of(place.symtab):
        return file_of(place.symtab), place.line
    for start, end in _TEXT.findall(answer("info files")):
        if int(start, 16) <= address < int(end, 16):
            return _line_by_binutils(file_of(place.symtab.objfile), address - int(start, 16))
    return None, 0


def _frames_at(address: int) -> Iterator[Frame]:
    """Several, where functions are inlined."""
    block = gdb.block_for_pc(address)
    functions = []
    while block:
        functions += [(block, block.function)] if block.function else []
        block = block.superblock
    file, line = _line_in(functions[0][0], address) if functions else (None, 0)
    for _, function in functions:
        yield Frame(short_name(function.print_name), file, line if file else None, address)
        file, line = file_of(function.symtab) or None, function.line
    if not functions:
        symbol = _SYMBOL.match(answer(f"info symbol {address}"))
        library = os.path.basename(library_at(address))
        unnamed = f"{address + 1:#x}" + (f" in {library}" if library else "")
        yield Frame(short_name(symbol[1]) if symbol else unnamed, None, None, address)


def frames(addresses: Sequence[int], kernel: str = "") -> list[Frame]:
    """Innermost first, from the call into CUDA up to main. `kernel`'s own stub is left out."""
    found = _up_to_main(addresses, kernel)
    while found[1:] and _STARTS_THREADS.match(found[-1].function):
        found.pop()
    return found


def _up_to_main(addresses: Sequence[int], kernel: str) -> list[Frame]:
    found: list[Frame] = []
    for address in filter(None, addresses):
        in_runtime = "libcudart" in os.path.basename(library_at(address))
        for frame in _frames_at(address - 1):
            if frame.function.startswith(_BEFORE_MAIN):
                return found
            is_stub = not found and kernel in (frame.function, frame.function.partition(" ")[2])
            if in_runtime or is_cudas(frame.function) or (kernel and is_stub):
                found.clear()
            else:
                found.append(frame)
            if frame.function == "main":
                return found
    return found


def library(addresses: Sequence[int]) -> str:
    """The one that made the call into CUDA; empty for the program itself."""
    names = (library_at(each) for each in addresses if each)
    return next((each for each in names if "libcudart" not in os.path.basename(each)), "")
