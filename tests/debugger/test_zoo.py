"""Every plain format by every shape: exact data bit for bit, and pictures by value."""

import math

import numpy as np
from PIL import Image
from support.formats import FORMATS
from support.zoo import admit, assert_no_faults, compressed_zoo, dump_all, zoo

NAN, INFINITY = (255, 0, 255), (0, 255, 128)


@np.errstate(invalid="ignore")
def expected_images(texture):
    """Level 0 by the rules in docs/files.md, with the axes image, y, x and colour."""
    width, height = (*texture.size, 1)[:2]
    channels = FORMATS[texture.format].channels
    stored = texture.expected().reshape(-1, height, width, channels)[..., :3]
    values = stored.astype(np.float64)
    finite = values[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if stored.dtype == np.uint8:
        low, high = 0, 255
    elif stored.dtype.kind == "f" and low >= 0 and high <= 1:
        low, high = 0, 1
    if low == high:
        levels = np.full(values.shape, 128.0 if low else 0.0)
    else:
        levels = (values - low) / (high - low) * 255
    images = np.zeros((*values.shape[:3], 3))
    images[..., : 2 if channels == 2 else 3] = levels
    images[np.isinf(values).any(-1)] = INFINITY
    images[np.isnan(values).any(-1)] = NAN
    return images


def picture_fault(path, texture):
    images = expected_images(texture)
    count, height, width, _ = images.shape
    columns = math.ceil(math.sqrt(count))
    if height == 1:
        columns = 1
    if texture.cube and texture.layers:
        columns = 6
    rows = math.ceil(count / columns)
    picture = Image.open(path)
    if picture.size != (columns * width, rows * height) or "A" in picture.mode:
        return f"the picture is {picture.mode} {picture.size}"
    cells = np.asarray(picture.convert("RGB")).reshape(rows, height, columns, width, 3)
    error = np.abs(cells.swapaxes(1, 2).reshape(-1, height, width, 3)[:count] - images).max()
    return error > 0.51 and f"a pixel is off by {error:.2f}"


def test_every_format_by_every_shape(debugger, run_program, tmp_path):
    textures, faults = admit(zoo(), run_program, tmp_path)
    debugger.scene(textures)
    faults += dump_all(debugger, textures, pictures=True)
    for index, texture in enumerate(textures):
        path = tmp_path / f"{index}.png"
        fault = picture_fault(path, texture) if path.exists() else "no picture"
        faults += [f"{texture.name}: {fault}"] if fault else []
    assert_no_faults(faults)
    debugger.finish()


def test_compressed_blocks_as_stored(debugger, run_program, tmp_path):
    textures, faults = admit(compressed_zoo(), run_program, tmp_path)
    debugger.scene(textures)
    assert_no_faults(faults + dump_all(debugger, textures))
    debugger.finish()
