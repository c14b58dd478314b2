"""The program that `texdump doctor` dumps: it makes one texture through the driver, then stops.

It runs on its own, so it imports nothing of texdump.
"""

from __future__ import annotations

import ctypes
import os
import signal
import struct
import sys

VALUES = [0.25 * index - 1 for index in range(64)]
TEXELS = struct.pack(f"{len(VALUES)}f", *VALUES)

#: CU_RESOURCE_TYPE_LINEAR and CU_AD_FORMAT_FLOAT in cuda.h.
_RESOURCE_TYPE_LINEAR = 2
_FORMAT_FLOAT = 0x20
#: This is more than a CUDA_RESOURCE_DESC or a CUDA_TEXTURE_DESC takes.
_DESCRIPTOR_BYTES = 256


def _create_texture() -> int:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        sys.exit(f"{error}; install the NVIDIA driver, or give this container the GPU")

    def call(name: str, *arguments: object) -> None:
        status = getattr(driver, name)(*arguments)
        if status:
            sys.exit(f"{name} failed with CUDA error {status}; check the GPU with nvidia-smi")

    device, context = ctypes.c_int(), ctypes.c_void_p()
    memory, handle = ctypes.c_uint64(), ctypes.c_uint64()
    size = ctypes.c_size_t(len(TEXELS))
    call("cuInit", 0)
    call("cuDeviceGet", ctypes.byref(device), 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(memory), size)
    call("cuMemcpyHtoD_v2", memory, TEXELS, size)
    call("cuCtxSynchronize")
    # The fields are resType, and then res.linear's devPtr, format, numChannels and sizeInBytes.
    resource = struct.pack(
        "iQiIN", _RESOURCE_TYPE_LINEAR, memory.value, _FORMAT_FLOAT, 1, size.value
    ).ljust(_DESCRIPTOR_BYTES, b"\0")
    call("cuTexObjectCreate", ctypes.byref(handle), resource, bytes(_DESCRIPTOR_BYTES), None)
    return handle.value


def _main() -> None:
    handle = _create_texture()
    # The doctor names a file, which its debugger then sources to learn the handle.
    for script in sys.argv[1:]:
        with open(script, "w") as file:
            file.write(f"set $sample = {handle}\n")
    # A debugger stops at this signal, which needs no symbols. Without one, nothing happens.
    signal.signal(signal.SIGUSR1, signal.SIG_IGN)
    os.kill(os.getpid(), signal.SIGUSR1)


if __name__ == "__main__":
    _main()
