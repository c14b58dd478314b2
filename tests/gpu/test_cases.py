"""Five people with a wrong texture, each led to the cause. docs/cases.md shows these sessions.

With TEXDUMP_TRANSCRIPTS set to a folder, each test leaves its commands and their output there.
"""

import os
import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import machine


class Case:
    def __init__(self, debugger, number, program):
        self.debugger, self._number, self._transcript = debugger, number, []
        debugger.start(program, at=machine.marked_line(program, "// stop here"))

    def run(self, command):
        output = self.debugger.run(command)
        self._transcript.append(f"(gdb) {command}\n{output}")
        if folder := os.environ.get("TEXDUMP_TRANSCRIPTS"):
            Path(folder).mkdir(parents=True, exist_ok=True)
            Path(folder, f"case{self._number}.txt").write_text("".join(self._transcript))
        return output

    def findings(self, texture):
        """The messages by id, which the text shows too."""
        text = " ".join(self.run(f"texinfo {texture}").split())
        found = self.debugger.json(f"texinfo {texture} --json")["findings"]
        assert all(finding["message"] in text for finding in found)
        return {finding["id"]: finding["message"] for finding in found}

    def picture(self, name):
        return np.array(Image.open(self.debugger.directory / name))

    def host_bytes(self, vector, shape):
        start = f"{vector}._M_impl._M_start"
        self.debugger.run(f"dump binary memory host.raw {start} {start}+{np.prod(shape)}")
        return np.fromfile(self.debugger.directory / "host.raw", np.uint8).reshape(shape)


@pytest.fixture
def case(debugger):
    return lambda number, program: Case(debugger, number, program)


def offer(message):
    return re.search("`(.*?)`", message)[1]


def rows(grid):
    return [line.split()[1:] for line in grid.splitlines() if line.lstrip().startswith("y=")]


def test_a_baked_scene(case):
    session = case(1, "case_baked_scene")
    output = session.run("texdump this->positions pos.png")
    assert output.count("fill -1000") == 2 and "warning" not in output
    y, x = (np.mgrid[:64, :64] - 32) / 28
    sphere = np.dstack([x, y, np.sqrt(np.maximum(1 - x * x - y * y, 0))])
    inside = x * x + y * y < 0.999
    low, high = sphere[inside].min(), sphere[inside].max()
    for index in range(2):
        picture = session.picture(f"pos_{index}.png")
        assert picture.shape == (64, 64, 3)
        assert np.abs(picture - (sphere - low) / (high - low) * 255)[inside].max() <= 2
    assert "warning" not in session.run("texdump this->normals normal.png")
    assert not session.findings("colours[1]")
    session.debugger.finish()


def test_did_the_upload_work(case):
    session = case(2, "case_upload")
    for texture in ("tex", "array"):
        assert rows(session.run(f"texprint {texture}")) == [[str(n) for n in range(10, 30)]]
        assert "equal" in session.run(f"texdiff {texture} --with hostArray")
        assert session.debugger.value("$texdiff") == 0
    session.run("set var hostArray[7] = 99")
    assert "first at (7, 0): 17, expected 99" in session.run("texdiff tex --with hostArray")
    assert session.debugger.value("$texdiff") == 1
    session.debugger.finish()


def test_a_jpeg_as_a_texture(case):
    session = case(3, "case_jpeg")
    pixels = session.host_bytes("pixels", (120, 160, 3))
    found = session.findings("tex")
    assert list(found) == ["packed-rgb"]
    assert "interleaved RGB," in found["packed-rgb"] and "--as uint8x3" in found["packed-rgb"]
    session.run(offer(found["packed-rgb"]))
    assert np.array_equal(session.picture("check.png"), pixels)
    output = session.run("texfetch tex --at 0.7,0.3")
    assert "texel (0, 0)" in output and "look like normalised" in output
    assert session.debugger.json("texfetch tex --at 0.7,0.3 --json")["value"] == [pixels[0, 0, 0]]
    session.debugger.finish()


def test_wrong_data_in_2d(case):
    session = case(4, "case_wrong_2d")
    assert rows(session.run("texprint tex")) == [
        ["(1,2)", "(3,4)", "(5,6)", *["(0,0)"] * 3],
        ["(7,8)", "(9,10)", "(11,12)", *["(0,0)"] * 3],
    ]
    message = session.findings("tex")["empty-tail"]
    assert "right half" in message and "--as float32 --size 6,2" in message
    assert rows(session.run(offer(message))) == np.arange(1, 13).reshape(2, 6).astype(str).tolist()
    assert "y was clamped" in session.run("texfetch tex --at 0,4")
    assert session.debugger.json("texfetch tex --at 0,4 --json")["value"] == [7, 8]
    session.debugger.finish()


def test_diagonal_stripes(case):
    session = case(5, "case_stripes")
    bgr = session.host_bytes("pixels", (300, 300, 3))
    assert "warning" not in session.run("texdump large large.png")
    assert "--pitch 900`" in session.findings("uploaded")["row-stride"]
    assert "--pitch 1024`" in session.run("texdump described check.png")
    for texture, pitch in (("uploaded", 900), ("described", 1024)):
        output = session.run(
            f"texdump {texture} rgb.png --pitch {pitch} --as uint8x3 --channels bgr"
        )
        assert "warning" not in output
        assert np.array_equal(session.picture("rgb.png"), bgr[..., ::-1])
    session.run("texdump uploaded planar.png --pitch 300 --as uint8x3 --size 300,300 --planar")
    planes = bgr.reshape(3, 300, 300).transpose(1, 2, 0)
    assert np.array_equal(session.picture("planar.png"), planes)
    session.debugger.finish()
