"""Makes twins with the plugin, and has the Toolkit's ptxas assemble them. It needs no GPU."""

import ctypes
import random
import re
import weakref
from pathlib import Path

from texdump.native import lib

from . import nvcc

KERNELS = Path(__file__).with_name("twin_kernels.cu").read_text()


def line_of(label):
    """The line of twin_kernels.cu whose comment is this."""
    (found,) = (n for n, text in enumerate(KERNELS.splitlines(), 1) if text.endswith(f"// {label}"))
    return found


class Twin:
    """A td_twin, whose fields it passes on."""

    def __init__(
        self, image, symbol, architecture=90, most_registers=0, forces_ptx=False, has_units=False
    ):
        data = image.encode() if isinstance(image, str) else image
        data = data if isinstance(data, bytes) else data.read_bytes()
        buffer = ctypes.create_string_buffer(data, len(data))
        given = lib.td_image(ctypes.addressof(buffer), len(data), forces_ptx, has_units)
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
        """Each td_twin_variable by its name, in the argument's order."""
        listed = self.raw.variables[: self.variable_count]
        return {self.name(each.name): each.copy() for each in listed}

    def site_at(self, label, *kinds):
        """The index of the one site of these kinds that twin_kernels.cu has labelled so."""
        line, sites = line_of(label), self.sites
        found = [i for i, each in enumerate(sites) if each.line == line and each.kind in kinds]
        assert len(found) == 1, (label, line, [(each.kind, each.line) for each in sites])
        return found[0]

    def assemble(self, folder, architecture="sm_90"):
        """Returns how many registers it takes."""
        assert not self.obstacle, f"{self.symbol}: {self.reason}"
        (folder / "twin.ptx").write_text(self.ptx)
        return nvcc.registers(folder / "twin.ptx", architecture)[self.symbol]


def kernels_of(ptx):
    return list(dict.fromkeys(re.findall(r"^(?:\.\w+ )?\.entry ([\w$]+)", ptx, re.M)))


def random_arithmetic(seed, count):
    """Kernels k0, k1, ... that mix products and sums with loads, constants, branches and loops."""
    choose = random.Random(seed)

    def value(depth):
        if depth:
            form = choose.choice(["{} * {}"] * 4 + ["{} - {}", "{} + {}", "__fdividef({}, {})"])
            return f"({form.format(value(depth - 1), value(choose.randrange(depth)))})"
        n = choose.randrange(4)
        near, fetched = f"in[i + {choose.randrange(64)}]", f"tex2D<float>(t, i, {n})"
        return choose.choice([f"v{n}"] * 3 + [near, near, fetched, f"c[{n}]", "scale", "0.7f"])

    def statement(depth):
        n, kind = choose.randrange(4), choose.randrange(7 if depth else 4)
        if kind < 3:
            return f"v{n} = {value(choose.randrange(1, 3))};"
        if kind == 3:
            return f"out[i + {64 * (n + 4)}] = {value(1)};"
        body = " ".join(statement(depth - 1) for _ in range(choose.randrange(1, 4)))
        if kind == 4:
            return f"if (in[i + {n}] > 1) {{ {body} }}"
        return f"for (int k = 0; k < {choose.choice(['n', '3', '12'])}; k++) {{ {body} in++; }}"

    kernels = (
        f"""extern "C" __global__ void k{k}(
            float *out, const float *in, cudaTextureObject_t t, float scale, int n) {{
            int i = threadIdx.x;
            float v0 = in[i], v1 = in[i + 1], v2 = in[i + 2], v3 = in[i + 3];
            {" ".join(statement(2) for _ in range(6))}
            out[i] = v0, out[i + 64] = v1, out[i + 128] = v2, out[i + 192] = v3; }}"""
        for k in range(count)
    )
    return "\n".join(["__constant__ float c[4] = {0.9f, 1.1f, 0.3f, 1.7f};", *kernels])
