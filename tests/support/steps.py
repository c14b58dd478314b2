"""Reads what the simulations in programs/steps.c and programs/heat.cu leave behind."""

import re

import numpy as np


def frames(directory, shape=(16, 16)):
    """The program's own copy of each step."""
    return np.fromfile(directory / "frames.raw", np.float32).reshape(-1, *shape)


def check_dumps(directory, stem, expected):
    """The numbered .npy files of one watch are exactly these frames."""
    paths = sorted(directory.glob(f"{stem}_*.npy"))
    assert [path.stem[-4:] for path in paths] == [f"{hit:04}" for hit in range(len(expected))]
    for path, frame in zip(paths, expected):
        np.testing.assert_array_equal(np.load(path), frame, path.name)


def changes(output):
    """The counts of changed texels that a watch printed."""
    return [int(count) for count in re.findall(r"(\d+) of \d+ texels changed", output)]
