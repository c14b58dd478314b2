"""The half of images.py that runs in cuda-gdb. The program passes for remote, to log its reads."""

import base64
import contextlib
import ctypes
import json
import re

import gdb
from texdump.debugger import session
from texdump.native import lib

PAGE = 4096


def anonymous_maps(pid):
    """With no path but the driver's own name, and the span of the driver with its data."""
    with open(f"/proc/{pid}/maps") as file:
        rows = re.findall(r"^(\w+)-(\w+) (r...) \S+ \S+ \S+ *(.*)$", file.read(), re.M)
    rows = [(*row[:3], row[3].rpartition("/")[2]) for row in rows if "/dev/nvidia" not in row[3]]
    driver = [index for index, row in enumerate(rows) if row[3].startswith("libcuda.so")]
    lines = (
        f"{start}-{end} {mode} 0 0 0 {name * (index in driver)}\n"
        for index, (start, end, mode, name) in enumerate(rows)
    )
    return "".join(lines), range(int(rows[driver[0]][0], 16), int(rows[driver[-1] + 1][1], 16))


def contents(spans, read):
    for address, size in sorted(spans):
        with contextlib.suppress(gdb.error, RuntimeError):
            data = bytes(read(address, size))
            if any(data):
                yield address, base64.b64encode(data).decode()


def capture(commands, count):
    # After this the driver's data is not searched again, so little of it gets into the image.
    gdb.execute("set texdump read debugger")
    gdb.execute("texinfo", to_string=True)
    real, stop = session.callbacks(), session.current_stop()
    maps, driver = anonymous_maps(stop.pid)
    text, host, device = ctypes.c_char_p(maps.encode()), set(), set()
    table = lib.td_debugger(
        read_host=lib.td_accessor(lambda *call: host.add(call[1::2]) or real.read_host(*call)),
        read_device=lib.td_accessor(
            lambda *call: device.add(call[1::2]) or real.read_device(*call)
        ),
        read_maps=lib.td_maps_reader(lambda _, into: into.__setitem__(0, text)),
    )
    stop.remote = True
    session.callbacks, session.current_stop = lambda: table, lambda: stop
    for command in ("texinfo", *commands):
        with contextlib.suppress(gdb.error):
            gdb.execute(command, to_string=True)
    pages = {span for span in host if span[0] in driver} | {
        (page, PAGE)
        for address, size in host
        if address not in driver
        for page in range(address & -PAGE, address + size, PAGE)
    }
    image = {
        "maps": maps,
        "host": list(contents(pages, gdb.selected_inferior().read_memory)),
        "device": list(contents(device, gdb.cuda.read_global_memory)),
        "context": stop.device_contexts[0],
        "thread_pointer": stop.thread_pointer,
    }
    for name in ("textures", "surfaces", "arrays", "pointers"):
        image[name] = [int(gdb.parse_and_eval(f"(long){name}[{i}]")) for i in range(count)]
    with open("image.json", "w") as file:
        json.dump(image, file)
