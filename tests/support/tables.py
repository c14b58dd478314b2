"""Describes a launch for programs/tables.c: its arguments, buffers and variables, as bytes."""

import struct

import numpy as np

from .scene import write_scene

_PTX_HEAD = ".version 7.0\n.target sm_50\n.address_size 64\n"


def _mark(kind, index, offset=0):
    return struct.pack("<IHH", ord(kind) << 24 | offset, index, 0xFACE)


def texture(index):
    """The handle of the scene's texture."""
    return _mark("t", index)


def surface(index):
    return _mark("s", index)


def buffer(index, offset=0):
    """An address in one of the launch's buffers."""
    return _mark("b", index, offset)


def numbers(type_, *values):
    return np.array(values, type_).tobytes()


def write(folder, scene, arguments, buffers=(), variables=None, **options):
    """Writes the files, and returns the program's arguments. It has to run in `folder`."""
    variables, kernel = variables or {}, options.get("kernel", "shade")
    files = {f"arg{i}": each for i, each in enumerate(arguments)}
    files.update({f"buffer{i}": each for i, each in enumerate(buffers)}, **variables)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    parameters = (
        f".param .align {min(len(each) & -len(each), 8)} .b8 p{i}[{len(each)}]"
        for i, each in enumerate(arguments)
    )
    lines = [f".visible .const .align 8 .b8 {name}[{len(v)}];" for name, v in variables.items()]
    lines.append(f".visible .entry {kernel}({', '.join(parameters)}) {{ ret; }}")
    (folder / "module.ptx").write_text(_PTX_HEAD + "\n".join(lines))
    way, count = options.get("way", "module"), options.get("count", 1)
    return [write_scene(folder / "scene", scene), kernel, way, count, *variables]
