"""Makes twins with the plugin, and has the Toolkit's ptxas assemble them. It needs no GPU."""

import ctypes
import re
import weakref

from texdump.native import lib

from . import nvcc


class Twin:
    """A td_twin, whose fields it passes on."""

    def __init__(self, image, symbol, architecture=90, most_registers=0, forces_ptx=False):
        data = image.encode() if isinstance(image, str) else image
        data = data if isinstance(data, bytes) else data.read_bytes()
        buffer = ctypes.create_string_buffer(data, len(data))
        given = lib.td_image(ctypes.addressof(buffer), len(data), forces_ptx)
        self.symbol = symbol
        self.raw = lib.td_twin_create(given, architecture, symbol.encode(), most_registers)
        weakref.finalize(self, lib.td_twin_destroy, self.raw)

    def __getattr__(self, name):
        value = getattr(self.raw, name)
        return value.decode() if isinstance(value, bytes) else value

    def name(self, offset):
        return lib.td_twin_name(self.raw, offset).decode()

    @property
    def sites(self):
        assert not self.obstacle, self.reason
        return [self.raw.sites[i].copy() for i in range(self.layout.sites)]

    @property
    def variables(self):
        """Whether each is optional, by its name and in the argument's order."""
        listed = self.raw.variables[: self.variable_count]
        return {self.name(each.name): each.is_optional for each in listed}

    def assemble(self, folder, architecture="sm_90"):
        """Returns how many registers it takes."""
        assert not self.obstacle, f"{self.symbol}: {self.reason}"
        (folder / "twin.ptx").write_text(self.ptx)
        return nvcc.registers(folder / "twin.ptx", architecture)[self.symbol]


def kernels_of(ptx):
    return list(dict.fromkeys(re.findall(r"^(?:\.\w+ )?\.entry ([\w$]+)", ptx, re.M)))
