"""Makes traces with NumPy in place of a GPU, and builds their pages as the shell program does."""

import hashlib
import json

import numpy as np
from texdump.page.trace import TracePage

from support.photos import photo

#: The pipeline's planted bug leaves this many columns at the right of a blur unfiltered.
BAD_COLUMNS = 8


class Recording:
    """A run's records and .npy files. `memory` holds what each allocation or array contains."""

    def __init__(self, folder):
        self.folder, self.launches, self.memory, self.skipped = folder, [], {}, 0
        (folder / "images").mkdir(parents=True)

    def save(self, values):
        key = hashlib.sha1(f"{values.shape}{values.dtype}".encode() + values.tobytes())
        path = f"images/{key.hexdigest()[:12]}.npy"
        if not (self.folder / path).exists():
            np.save(self.folder / path, values)
        return path

    def image(self, name, before, after=None, **fields):
        """An image's record. It is a packed buffer, unless `object` says otherwise."""
        after = before if after is None else after
        axes = {1: ["x"], 2: ["y", "x"], 3: ["y", "x", "channel"]}.get(before.ndim)
        axes = fields.pop("axes", axes)
        is_linear = fields.get("object", "pointer") == "pointer"
        channels = f"x{before.shape[-1]}" if "channel" in axes else ""
        sides = {"before": np.ascontiguousarray(before), "after": np.ascontiguousarray(after)}
        return {
            "name": name,
            "object": "pointer",
            "format": before.dtype.name + channels,
            "basis": "typed",
            "shape_from": "allocation" if is_linear else None,
            "shape_is_inferred": False,
            "written": before.tobytes() != after.tobytes(),
            **{phase: self.save(values) for phase, values in sides.items()},
            "axes": axes,
            "memory": name,
            "offset": 0 if is_linear else None,
            "strides": list(sides["before"].strides) if is_linear else None,
            "raw": None,
            "nan": {phase: int(np.isnan(values).sum()) for phase, values in sides.items()},
            "error": None,
            **fields,
        }

    def reads(self, name, memory, **fields):
        return self.image(name, self.memory[memory], memory=memory, **fields)

    def writes(self, name, memory, values, **fields):
        before = self.memory.get(memory, np.zeros_like(values))
        self.memory[memory] = values
        return self.image(name, before, values, memory=memory, **fields)

    def launch(self, kernel, *images, line=80, scalars=None, **fields):
        record = {
            "index": len(self.launches) + self.skipped,
            "kernel": kernel,
            "symbol": f"_Z{len(kernel)}{kernel}Pfii",
            "grid": [38, 25, 1],
            "block": [16, 16, 1],
            "stream": 0,
            "stack": [
                {"function": "render", "file": "/src/app.cu", "line": line},
                {"function": "main", "file": None, "line": None},
            ],
            "scalars": [
                {"name": name, "type": "int32" if isinstance(value, int) else None, "value": value}
                for name, value in (scalars or {}).items()
            ],
            "findings": [],
            "notes": [],
            "members": [],
            "images": list(images),
            "against": None,
            **fields,
        }
        self.launches.append(record)
        return record

    def load(self, path):
        return np.load(self.folder / path)

    def _compare(self, launch, other, theirs):
        images = []
        for own, their in zip(launch["images"], theirs["images"]):
            entry = {key: their[key] for key in ("name", "before", "after")}
            for phase in ("before", "after"):
                unequal = self.load(own[phase]) != other.load(their[phase])
                unequal = unequal.any(axis=-1) if "channel" in own["axes"] else unequal
                entry[f"differs_{phase}"] = int(unequal.sum())
            images.append(entry)
        given = [e for e, own in zip(images, launch["images"]) if not own["written"]]
        worst = max(images, key=lambda each: each["differs_after"])
        verdict = "differs" if worst["differs_after"] else "same"
        verdict = "inputs" if any(each["differs_before"] for each in given) else verdict
        inputs = "different" if verdict == "inputs" else "equal"
        message = (
            f"with {inputs} inputs, {worst['name']} differs in {worst['differs_after']:,} texels"
        )
        found = {"index": theirs["index"], "verdict": verdict, "message": message}
        launch["against"] = {**found, "missing_before": [], "images": images}
        where = {"index": launch["index"], "kernel": launch["kernel"], "image": worst["name"]}
        return {**where, "message": message} if verdict != "same" else None

    def compare(self, other):
        """Matches the launches in order, and returns the first difference."""
        found = [self._compare(own, other, its) for own, its in zip(self.launches, other.launches)]
        return next(filter(None, found), None)

    def build(self, against=None, finished=True, **summary):
        """Writes the page, and returns its path."""
        page = TracePage(self.folder, ["./app", "cat.png"], against and against.folder)
        for launch in self.launches:
            page.add(json.loads(json.dumps(launch)))
        if finished:
            usual = {"version": 1, "complete": True, "problems": [], "not_kept": {}}
            page.finish({**usual, "first_difference": None, **summary})
        return self.folder / "index.html"


def _blurred(values, axis):
    return sum(np.roll(values, shift, axis) for shift in range(-3, 4)) / np.float32(7)


def pipeline(folder, size=(600, 400), frames=2, bug=None):
    """Bloom and edges over photographs. The bugs, "edge" and "nan", come in the last frame."""
    run = Recording(folder)
    sizes = {"width": size[0], "height": size[1]}
    texture, surface = {"object": "texture"}, {"object": "surface"}
    inferred = {"shape_from": "arguments", "shape_is_inferred": True}
    for frame in range(frames):
        planted = bug if frame == frames - 1 else None
        name = ("coffee.png", "chelsea.png", "astronaut.png")[frame % 3]
        run.memory["photo"] = np.roll(photo(name, "RGBA", size), frame // 3, axis=1)
        linear = (run.memory["photo"] / np.float32(255)) ** np.float32(2.2)
        given = run.reads("photo", "photo", **texture)
        run.launch("to_linear", given, run.writes("out", "linear", linear), line=61, scalars=sizes)

        across = _blurred(linear, 1)
        images = run.reads("in", "linear"), run.writes("out", "across", across, **surface)
        run.launch("blur_rows", *images, line=64, scalars={**sizes, "radius": 3})

        blurred = _blurred(across, 0)
        if planted == "edge":
            blurred[:, -BAD_COLUMNS:] = across[:, -BAD_COLUMNS:]
        images = run.reads("in", "across", **texture), run.writes("out", "blurred", blurred)
        run.launch("blur_columns", *images, line=65, scalars={**sizes, "radius": 3})

        edges = np.hypot(*np.gradient(blurred[..., :3].mean(axis=2)))
        if planted == "nan":
            edges[size[1] // 3, size[0] // 2 : size[0] // 2 + 3] = np.nan
        images = run.reads("in", "blurred"), run.writes("edges", "edges", edges, **inferred)
        made = run.launch("sobel", *images, line=70, scalars=sizes)
        if planted == "nan":
            words = f"3 NaN values, the first at ({size[0] // 2}, {size[1] // 3})"
            made["findings"] = [
                {"id": "non-finite", "severity": "warning", "message": words, "image": "edges"}
            ]

        counts = np.histogram(linear[..., 1], 256, (0, 1))[0].astype(np.uint32)
        bins = run.writes("bins", "bins", counts, shape_from="none", basis="guessed")
        run.launch("histogram", run.reads("in", "linear"), bins, line=74, grid=[64, 1, 1])

        mixed = np.nan_to_num(linear + 0.4 * blurred + 4 * edges[..., None]).clip(0, 1)
        result = (mixed ** (1 / 2.2) * 255).astype(np.uint8)
        images = [run.reads(each, each) for each in ("linear", "blurred")]
        images += [run.reads("edges", "edges", **inferred), run.writes("frame", "frame", result)]
        run.launch("tone_map", *images, line=81, scalars={**sizes, "bloom": 0.4})
    return run
