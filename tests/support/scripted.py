"""With `from scripted import *`, a few lines of Python are a CUDA program for the stand-in.

A kernel's body is a Python function. It gets each buffer as a memoryview of bytes.
"""

import ctypes
import functools
import random

cuda = ctypes.CDLL("libcuda.so.1")
_MEMORY = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint64)
_BODY = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_void_p))
#: In this mode a module may be loaded during the capture.
_RELAXED_CAPTURE = 2
_context = ctypes.c_void_p()
_bodies = []


def call(name, *arguments):
    result = getattr(cuda, name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def use_context():
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(_context), 0)
    call("cuCtxSetCurrent", _context)


def noise(size, seed):
    return random.Random(seed).getrandbits(8 * size).to_bytes(size, "little")


class Buffer(ctypes.c_uint64):
    def __init__(self, contents):
        self.size = len(contents)
        call("cuMemAlloc_v2", ctypes.byref(self), ctypes.c_size_t(self.size))
        call("cuMemcpyHtoD_v2", self, bytes(contents), ctypes.c_size_t(self.size))


def _run_body(body, arguments, launch):
    memory = _MEMORY(launch[1])
    buffers = [each for each in arguments if isinstance(each, Buffer)]
    body(*(memoryview((ctypes.c_char * e.size).from_address(memory(e))).cast("B") for e in buffers))


def launch(symbol, *arguments, body=None, stream=None, grid=(1, 1), block=1, **variables):
    """Launches a kernel in a module of its own. An argument is a Buffer or an int.

    The other keywords are the module's variables, with their bytes.
    """
    values = [ctypes.c_int(each) if isinstance(each, int) else each for each in arguments]
    declared = ", ".join(f".param .u{8 * ctypes.sizeof(each)} a" for each in values)
    name = symbol.encode(errors="surrogateescape")
    module, function = ctypes.c_void_p(), ctypes.c_void_p()
    head = "".join(f".visible .const .b8 {key}[{len(data)}];" for key, data in variables.items())
    text = b".version 7.0 %s .visible .entry %s(%s)" % (head.encode(), name, declared.encode())
    call("cuModuleLoadData", ctypes.byref(module), text)
    for key, data in variables.items():
        address, size = ctypes.c_uint64(), ctypes.c_size_t()
        places = ctypes.byref(address), ctypes.byref(size)
        call("cuModuleGetGlobal_v2", *places, module, key.encode())
        call("cuMemcpyHtoD_v2", address, data, size)
    call("cuModuleGetFunction", ctypes.byref(function), module, name)
    if body:
        _bodies.append(_BODY(functools.partial(_run_body, body, values)))
        cuda.standin_give_body(function, _bodies[-1])
    pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
    call("cuLaunchKernel", function, *grid, 1, block, 1, 1, 0, stream, pointers, None)


def fill(value):
    """Returns a body that sets each byte of its last buffer."""

    def body(*buffers):
        buffers[-1][:] = bytes([value]) * len(buffers[-1])

    return body


def in_graph(record, is_whole=False):
    """Captures what `record(stream)` launches, and launches that as a graph.

    With `is_whole` it gets a branch, so that texdump cannot run it a piece at a time.
    """
    stream, graph, made = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
    call("cuStreamCreate", ctypes.byref(stream), 0)
    call("cuStreamBeginCapture_v2", stream, _RELAXED_CAPTURE)
    record(stream)
    call("cuStreamEndCapture", stream, ctypes.byref(graph))
    if is_whole:
        node, no_nodes = ctypes.c_void_p(), ctypes.c_size_t(0)
        call("cuGraphAddEmptyNode", ctypes.byref(node), graph, None, no_nodes)
    call("cuGraphInstantiateWithFlags", ctypes.byref(made), graph, ctypes.c_uint64(0))
    call("cuGraphLaunch", made, stream)
    call("cuStreamSynchronize", stream)


use_context()
