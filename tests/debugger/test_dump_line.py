"""What a dump's own line says, for the pictures that would otherwise mislead."""

import re

import numpy as np
import pytest
from PIL import Image
from support.photos import photo
from support.scene import Sampler, Texture, View

GREY = photo("camera.png", "L", (96, 64))


def picture(tmp_path, name="a.png"):
    return np.asarray(Image.open(tmp_path / name))


def test_outliers_and_dark_pictures(debugger, tmp_path):
    clean = GREY / np.float32(255)
    sums = clean.copy()
    sums[[3, 40, 41], [90, 17, 17]] = 350, 9000, 41
    mask, labels = (GREY > 128).astype("u1"), GREY // 20
    debugger.scene([Texture.of(each) for each in (sums, mask, labels, clean / 512, GREY)])

    line = debugger.run("texdump textures[0] a.png")
    assert "over 0..1, 3 values above clipped (maximum 9000 at (17, 40))" in line
    assert np.array_equal(picture(tmp_path), np.where(sums > 1, 255, GREY))
    assert "3 values above clipped" in debugger.run("texshow textures[0] --range auto")
    assert "clipped" not in debugger.run("texdump textures[0] a.png --range minmax")
    assert (picture(tmp_path) > 1).sum() == 2
    assert "below clipped (minimum" in debugger.run("texdump textures[0] a.png --range 90 + 5%")
    line = debugger.run("texdump textures[0] a.png --log --exposure -count / 2.0")
    assert "..9000, logarithmic, exposure -2.5;" in line

    for index, values in enumerate([mask, labels, clean / 512], 1):
        offer = re.search(
            r"try (--range 0,[^)]+)", debugger.run(f"texdump textures[{index}] a.png")
        )
        assert values.dtype.kind == "f" or np.array_equal(picture(tmp_path), values)
        assert "try" not in debugger.run(f"texdump textures[{index}] a.png {offer[1]}")
        assert picture(tmp_path) == pytest.approx(values / values.max() * 255, abs=0.51)
    assert "try" not in debugger.run("texdump textures[4] a.png\ntexdump textures[1] a.npy")
    debugger.finish()


def test_what_a_fetch_sees_and_what_was_never_written(debugger):
    low_bits = np.interp(GREY, (GREY.min(), GREY.max()), (256, 940)).astype("u2")
    promoting = Sampler(normalized_read=True)
    half_blank = np.where(np.arange(96) < 48, 0, GREY).astype("u1")
    cases = [
        (Texture.of(low_bits, sampler=promoting), "a fetch sees 0.004..0.014"),
        (Texture.of(low_bits, format="unorm16"), "a fetch sees 0.004..0.014"),
        (Texture.of(low_bits.astype("i2") - 600, sampler=promoting), "a fetch sees -0.01..0.01"),
        (Texture.of(low_bits << 6, sampler=promoting), None),
        (Texture.of(low_bits), None),
        (Texture.of(np.zeros((4, 4, 4), "f4")), "never written"),
        (Texture.of(np.full((4, 4), 0xCD, "u1")), "never written"),
        (Texture.of(np.full((4, 4), np.nan, "f4")), "never written"),
        (Texture.of(np.zeros((1, 1), "u1")), None),
        (Texture.of(half_blank), None),
    ]
    debugger.scene([texture for texture, _ in cases])
    for index, (_, words) in enumerate(cases):
        for file in "a.png", "a.npy":
            line = debugger.run(f"texdump textures[{index}] {file}").splitlines()[0]
            said = re.findall(r"a fetch sees \S+|never written", line)
            assert said == ([words] if words else []), line
    assert "never" not in debugger.run("texdump textures[9] a.png --region 0,0,8,8")
    assert "fetch" not in debugger.run("texdump textures[0] a.png --as int16").splitlines()[0]
    debugger.finish()


def test_rows_and_planes(debugger, tmp_path):
    long, short = (Texture("uint8", (size,), resource="linear") for size in (2**20, 4 * 3 * 6 * 8))
    debugger.scene([long, short, Texture("uint8", (64,))])

    def line(arguments):
        return debugger.run(f"texdump {arguments}").splitlines()[0]

    assert re.search("folded into rows of 1024.*--size", line("textures[0] a.png"))
    assert np.array_equal(picture(tmp_path), long.expected().reshape(1024, 1024))
    assert re.search("one row.*--size", line("textures[1] a.png"))
    assert np.array_equal(picture(tmp_path), short.expected()[None])
    for quiet in "textures[0] a.npy", "textures[1] a.png --size 24,24", "textures[2] a.png":
        assert "row" not in line(quiet)

    batch = "textures[1] a.npy --as uint8x3 --size 8,6"
    assert re.search("order cnhw.*--layout nchw", line(f"{batch},4 --planar"))
    assert "order" not in line(f"{batch},4 --layout nchw") + line(f"{batch} --planar")
    debugger.finish()


@pytest.mark.standin
def test_a_watch_counts_non_finite_values_on_every_line(debugger):
    debugger.start("steps", 5, 2)
    debugger.run("texwatch state s.png --break step_done")
    lines = [line for line in debugger.run("continue").splitlines() if "-> s_" in line]
    assert ["; 1 NaN;" in line for line in lines] == [False, False, True, True, True]
    debugger.check_ending()


_COUNT_WRITES = """
    from texdump.native import lib
    writes, write = [], lib.td_file_write
    lib.td_file_write = lambda *arguments: writes.append(arguments[0]) or write(*arguments)
"""


def test_an_array_with_its_surface_and_texture_is_read_once(debugger, tmp_path):
    texture = Texture("float32x2", (9, 5), surface=True)
    debugger.scene([texture], program="one_memory").python(_COUNT_WRITES)
    assert debugger.run("texdump target a.npy").count("shares its memory with target.array") == 2
    assert debugger.eval("len(writes)") == 1
    for index in range(3):
        assert np.array_equal(np.load(tmp_path / f"a_{index}.npy"), texture.expected())
    debugger.finish()


@pytest.mark.gpu
def test_each_sampler_of_shared_memory_is_asked(debugger, tmp_path):
    texture = Texture("uint8", (9, 5), surface=True, sampler=Sampler(normalized_read=True))
    debugger.scene([texture], program="one_memory")
    debugger.attempt("texdump target a.npy --sampled")  # two of the three have no sampler
    assert np.load(tmp_path / "a_2.npy") == pytest.approx(texture.expected() / 255)
    debugger.finish()


def test_views_and_labels_of_shared_memory_stay_their_own(debugger, tmp_path):
    shared = Texture("uint16x4", (9, 5), surface=True, sampler=Sampler(normalized_read=True))
    viewed = Texture("uint32", (9, 5), surface=True, view=View("float32"))
    debugger.scene([shared, viewed, Texture("uint16x4", (9, 5), data=shared.expected())])
    debugger.python(_COUNT_WRITES)
    names = [
        f"tex{debugger.value(f'{kind}[{i}]')}" for i in (0, 1) for kind in ("textures", "surfaces")
    ]

    for extension, reads in {"npy": 4, "png": 4, "raw": 4, "dds": 5}.items():
        debugger.python("writes.clear()")
        output = debugger.run(f"texdump --all {{name}}.{extension}")
        assert debugger.eval("len(writes)") == reads
        pairs = re.findall(r"^(\w+) .*shares its memory with (\w+)", output, re.M)
        assert list(map(set, pairs)) == [set(names[:2]), set(names[2:])]
        for name in names:
            debugger.run(f"texdump {name[3:]} alone.{extension}")
            alone, among = (tmp_path / f"{stem}.{extension}" for stem in ("alone", name))
            if extension == "png":  # how ISA-L compresses depends on its buffers' addresses
                assert np.array_equal(picture(tmp_path, among), picture(tmp_path, alone)), among
            else:
                assert among.read_bytes() == alone.read_bytes(), among
    assert np.array_equal(np.load(tmp_path / f"{names[1]}.npy"), shared.expected())

    debugger.run("texdump --all all.html")
    page = (tmp_path / "all.html").read_text()
    assert (page.count('class="dump"'), page.count('<script type="text/plain"')) == (5, 4)

    (tmp_path / "null_0.npy").symlink_to("/dev/null")
    debugger.run("texdump --all null.npy")
    assert np.array_equal(np.load(tmp_path / "null_1.npy"), shared.expected())
    debugger.finish()
