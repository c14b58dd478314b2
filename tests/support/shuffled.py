"""The stand-ins that keep shuffled records: machines that have one, and core files made on one."""

import json
import os
import struct
import subprocess
import sys
import zlib

from . import cores, machine
from .process import TIMEOUT, await_end
from .scene import Texture

#: Each build's folder, and the architecture of its GPU.
BUILDS = {"901": 86, "902": 121}
TILINGS = [f"tiling_{size}" for size in (1, 2, 4, 8, 16)]
#: In the order of enum td_profile_part.
PARTS = ["contexts", "green", "streams", "variables", "handles", "table", "descriptions"]
PARTS += ["planes", "references", "origins", "faces", *TILINGS]

#: Each array has several rows of blocks.
SMALL_SCENE = [
    Texture("uint8", (150, 70), levels=3),
    Texture("uint8x2", (40, 70), layers=2),
    Texture("float32", (20, 40, 5)),
    Texture("float32x2", (20, 140)),
    Texture("float32x4", (9, 70), surface=True, texture=False),
    Texture("float32", (29, 6), resource="pitch2d"),
]


def driver(build):
    """The build "." is the plain stand-in."""
    return machine.STANDIN / build / "libcuda.so.1"


def parts_of(summary):
    return {name for bit, name in enumerate(PARTS) if summary["parts"] >> bit & 1}


class Machine:
    """A driver and a cache. The keywords are the stand-in's variables, without STANDIN_."""

    def __init__(self, folder, build="901", **switches):
        folder.mkdir(exist_ok=True)
        self.build, self.cache, self.log = build, folder / "cache" / "texdump", folder / "log"
        self.log.touch()
        self.env = {
            "LD_LIBRARY_PATH": str(driver(build).parent),
            "XDG_CACHE_HOME": str(self.cache.parent),
            "STANDIN_LOG": str(self.log),
            **{f"STANDIN_{name.upper()}": str(value) for name, value in switches.items()},
        }

    def start(self, *arguments, **options):
        """Starts without_debugger.py. A variable that is None is unset."""
        paths = os.pathsep.join(str(machine.ROOT / each) for each in ("tests", "gdb_scripts"))
        env = {**os.environ, **self.env, "PYTHONPATH": paths}
        return subprocess.Popen(
            [sys.executable, "-m", "support.without_debugger", *map(str, arguments)],
            env={name: value for name, value in env.items() if value is not None},
            stdout=subprocess.PIPE,
            **options,
        )

    @staticmethod
    def answer(process):
        try:
            output, _ = process.communicate(timeout=TIMEOUT)
        finally:
            process.kill()
        assert process.returncode == 0
        return json.loads(output)

    def ask(self, *arguments, **options):
        return self.answer(self.start(*arguments, **options))

    def renew(self, *timeout, **options):
        return self.ask("renew", driver(self.build), *timeout, **options)

    def read(self, files, **options):
        return self.ask("read", files.host, files.gpu, **options)

    def logged(self, event):
        lines = map(str.split, self.log.read_text().splitlines())
        return [int(pid) for pid, word in lines if word == event]

    def lessons(self):
        """How many helpers have started CUDA. It first waits until each of them has ended."""
        helpers = self.logged("starts")
        for pid in helpers:
            await_end(pid)
        return len(helpers)


def start(debugger, scene, build="901", program="sundries", **switches):
    """The program has its own switches, and stays out of a machine's log."""
    env = {f"STANDIN_{name.upper()}": value for name, value in switches.items()}
    env.update(LD_LIBRARY_PATH=driver(build).parent, STANDIN_LOG=os.devnull)
    return debugger.scene(scene, program=program, env=env)


def _checksums(texture):
    view = texture.view
    first, last = view and view.levels or (0, texture.levels - 1)
    layers = slice(view.layers[0], view.layers[1] + 1) if view and view.layers else slice(None)
    return [zlib.crc32(texture.expected(at)[layers].tobytes()) for at in range(first, last + 1)]


class Cores:
    """Runs sundries.c to its end, and keeps the two core files of its stop."""

    def __init__(self, debugger, scene, build="901", **switches):
        start(debugger, scene, build, **switches)
        self.host, self.gpu = debugger.directory / "core", debugger.directory / "gpu"
        debugger.run('generate-core-file core\ncall (void)standin_save_memory("gpu")')
        saved, at, memory = self.gpu.read_bytes(), 0, {}
        while at < len(saved):
            address, size = struct.unpack_from("<QQ", saved, at)
            at += 16 + size
            memory[address] = saved[at - size : at]
        thread = debugger.eval("gdb.selected_inferior().pid")
        cores.write_gpu(self.gpu, memory, 0, range(0), thread)
        handles = debugger.eval(
            "[str(int(gdb.parse_and_eval(f'scene.textures[{i}] | scene.surfaces[{i}]')))"
            f" for i in range({len(scene)})]"
        )
        self.textures = dict(zip(handles, scene))
        self.imported, self.variable = str(debugger.value("imported")), debugger.value("variable")
        debugger.finish()

    def refused(self, answer):
        """Returns the message for each texture that was not read, and checks all the others."""
        if isinstance(answer, str):
            return dict.fromkeys(self.textures.values(), answer)
        assert isinstance(answer[self.imported], str), "another API's memory was read"
        found = {texture: answer[handle] for handle, texture in self.textures.items()}
        refusals = {texture: text for texture, text in found.items() if isinstance(text, str)}
        read = (texture for texture in found if texture not in refusals)
        wrong = [texture.name for texture in read if found[texture] != _checksums(texture)]
        assert not wrong, f"wrong texels in {wrong}"
        return refusals
