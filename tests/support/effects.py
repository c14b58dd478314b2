"""What the twin of a kernel would note, worked out with NumPy for tests that have no program.

A `Launch` has arrays `x`, `y` and `z` with each thread's place in the grid. A test computes its
kernel's coordinates or addresses from those, as the kernel would. A list stands for a loop.
"""

import numpy as np
from texdump.native import lib
from texdump.text import findings, observed

from .shaping import BASE
from .sources import format_of

_SHAPES = {1: "1D", 2: "2D", 3: "3D"}


def constant(prefix, name):
    return getattr(lib, f"TD_{prefix}_{name.upper()}")


class Thing:
    """A texture, a surface or an allocation, which collects the trails of one launch."""

    def __init__(self, description):
        self.description, self.trails, self.filled = description, [], []
        self.recorded = lib.td_recorded_memory()


def texture(size, format_="float32", resource="array", layers=0, levels=1, pitch=0, **sampler):
    """A sampler's `filter` and `address` are words. Its default is to clamp, with no filter."""
    width, height, depth = (*size, 1, 1)[:3]
    shape = constant("SHAPE", _SHAPES[len(size)])
    layout = lib.td_layout(shape, width, height, depth, layers, levels, format_of(format_))
    modes = sampler.pop("address", "clamp").split()
    settings = {
        "mip_max": levels - 1,
        **sampler,
        "address": tuple(constant("ADDRESS", each) for each in (modes * 3)[:3]),
        "filter": constant("FILTER", sampler.get("filter", "point")),
    }
    is_array = resource.endswith("array")
    return Thing(
        lib.td_description(
            handle=3,
            resource=constant("RESOURCE", resource),
            address=0x5000 if is_array else BASE,
            first_array=0x5000 * is_array,
            pitch=pitch,
            stored=layout,
            layout=layout,
            has_sampler=1,
            sampler=lib.td_sampler(**settings),
        )
    )


def surface(size, format_="float32", array=0x5000, **more):
    """By default it lies over the array of any `texture`."""
    description = texture(size, format_, **more).description
    changes = {"object": lib.TD_OBJECT_SURFACE, "has_sampler": 0, "first_array": array}
    return Thing(description.copy(handle=4, sampler=lib.td_sampler(), **changes))


def allocation(size=1 << 28, row_bytes=0, pitch=0, rows=0):
    capacity = pitch * rows or size
    made = Thing(
        lib.td_description(BASE, object=lib.TD_OBJECT_POINTER, address=BASE, capacity=capacity)
    )
    made.recorded.allocation = lib.td_known_rows(row_bytes, pitch, rows, 1)
    return made


def _classes(values):
    twice = values * 2
    kinds = {
        "even": values % 2 == 0,
        "odd": values % 2 == 1,
        "half": twice % 2 == 1,
        "other": twice % 1 != 0,
    }
    return sum(constant("SEEN", name) for name, seen in kinds.items() if seen.any())


class Launch:
    def __init__(self, size, block=(16, 16)):
        """The grid is rounded up to cover `size`, and threads beyond that return at once."""
        size, self.block = (*size, 1, 1)[:3], (*block, 1, 1)[:3]
        self.grid = tuple(-(-side // step) for side, step in zip(size, self.block))
        sides = [count * step for count, step in zip(self.grid, self.block)]
        self.x, self.y, self.z = np.meshgrid(*map(np.arange, sides), indexing="ij")
        self.inside = (self.x < size[0]) & (self.y < size[1]) & (self.z < size[2])
        self.everywhere = np.ones_like(self.inside)
        self.has_overflowed = False
        self._things, self._sites = [], 0

    def _probes(self):
        """Yields each anchor and neighbour, with its thread."""
        bx, by, _ = self.block
        steps = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (bx, 0, 0), (0, by, 0)]
        blocks = np.array([(0, 0, 0), np.array(self.grid) // 2, np.array(self.grid) - 1])
        for anchor, first in enumerate(blocks * self.block):
            for neighbour, step in enumerate(steps):
                if (first + step < self.x.shape).all():
                    yield anchor, neighbour, tuple(first + step)

    def _trail(self, thing, site):
        self._sites += 1
        self._things += [thing] * (thing not in self._things)
        thing.trails.append(lib.td_trail(self._sites - 1, site))
        return thing.trails[-1]

    def _visits(self, values, type_):
        """Gives an array with each visit's value for each thread."""
        each = values if isinstance(values, list) else [values]
        return np.array([np.broadcast_to(one, self.x.shape) for one in each]).astype(type_)

    def _use_handle(self, thing, site, axes, where):
        trail, where = self._trail(thing, site), self.inside if where is None else where
        for axis, values in axes.items():
            is_float = axis == lib.TD_NOTED_LEVEL or (
                axis < lib.TD_NOTED_LAYER and site.coordinate_type == lib.TD_TYPE_FLOAT32
            )
            visits = self._visits(values, "f4" if is_float else "i4")
            seen = visits[:, where].astype("f8")
            trail.use.least[axis], trail.use.greatest[axis] = seen.min(), seen.max()
            trail.use.seen[axis] = lib.TD_SEEN_NUMBER + _classes(seen) * is_float
            for anchor, neighbour, thread in self._probes():
                probe = trail.probes[anchor][neighbour]
                probe.at[axis] = visits[0][thread] * where[thread]
                probe.visits = max(probe.visits, len(visits) * int(where[thread]))
        return trail

    @staticmethod
    def _geometry(at, layer):
        axes = dict(enumerate(at))
        if layer is not None:
            axes[lib.TD_NOTED_LAYER] = layer
        return axes, _SHAPES[len(at)] + "_layered" * (layer is not None)

    def fetch(self, thing, *at, layer=None, lod=None, gradient=None, where=None, **more):
        """`more` may have a `shape`, a `result` type, and a `mask` of the channels used."""
        axes, shape = self._geometry(at, layer)
        shape = more.get("shape", shape)
        mode = "gradient" if gradient else "none" if lod is None else "given"
        if lod is not None:
            axes[lib.TD_NOTED_LEVEL] = lod
        site = lib.td_site(
            lib.TD_SITE_GATHER if shape == "gather" else lib.TD_SITE_FETCH,
            constant("FETCH", shape),
            format_of(more.get("result", "float32") + "x4"),
            mask=more.get("mask", 1),
            coordinate_type=lib.TD_TYPE_INT32 if shape == "linear" else lib.TD_TYPE_FLOAT32,
            axes=len(at),
            level_mode=constant("LEVEL", mode),
        )
        trail = self._use_handle(thing, site, axes, where)
        trail.use.steepest = gradient or (0, 0)
        return trail

    def access(self, thing, kind, *at, bytes_=4, layer=None, where=None, boundary="zero"):
        """Reads or writes a surface. Its x counts bytes."""
        axes, shape = self._geometry(at, layer)
        site = lib.td_site(
            constant("SITE_SURFACE", kind),
            constant("FETCH", shape),
            bytes=bytes_,
            coordinate_type=lib.TD_TYPE_INT32,
            axes=len(at),
            boundary=constant("BOUNDARY", boundary),
        )
        return self._use_handle(thing, site, axes, where)

    def touch(self, thing, kind, offset, bytes_=4, where=None):
        """Loads or stores at so many bytes from an allocation's start."""
        trail = self._trail(thing, lib.td_site(constant("SITE", kind), bytes=bytes_))
        visits, where = self._visits(offset, "i8") + BASE, self.inside if where is None else where
        seen = visits[:, where]
        trail.reach = lib.td_address_use(int(seen.min()), int(seen.max()) + bytes_ - 1)
        for anchor, neighbour, thread in self._probes():
            if where[thread]:
                trail.probes[anchor][neighbour] = lib.td_probe(int(visits[0][thread]), len(visits))
        return trail

    def effects(self):
        reached = lib.td_reached.array(len(self._things))
        for index, thing in enumerate(self._things):
            each = reached[index]
            each.description, each.recorded = thing.description, thing.recorded
            each.trails = (lib.td_trail * len(thing.trails))(*thing.trails)
            each.trail_count, each.filled_count = len(thing.trails), len(thing.filled)
            each.filled[: len(thing.filled)] = thing.filled
            each.created.stack = index
        return lib.td_effects(
            self.grid, self.block, reached, len(self._things), has_overflowed=self.has_overflowed
        )

    def findings(self):
        """Gives the lines that `check` would print first, for a kernel named k."""
        effects = self.effects()
        judged = lib.td_effects_judge(effects)
        return findings.lines(
            findings.record(
                each.finding, observed.message(each, effects.reached[each.reached].description, "k")
            )
            for each in judged.items[: judged.count]
        )
