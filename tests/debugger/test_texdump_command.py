"""texdump: parts, picture options, file names, reports and refusals."""

import re

import numpy as np
import pytest
from PIL import Image
from support.scene import Sampler, Texture


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_parts(debugger, tmp_path):
    volume, cubes, mipmapped = scene = [
        Texture("int16x2", (7, 6, 5)),
        Texture("uint8x4", (4, 4), cube=True, layers=3),
        Texture("float32", (16, 12), levels=3),
    ]
    debugger.scene(scene)
    voxels, faces = volume.expected(), cubes.expected()
    cases = {
        "textures[0] a.npy --slice 4": voxels[4],
        "textures[0] a.npy --slice x=count * 2": voxels[:, :, 6],
        "textures[0] a.npy --slice=y=1 --region 2,1,3,2": voxels[:, 1, 2:5],
        "textures[0] a.npy --region count - 2, 2, 3, (int)2.5, 1, 2": voxels[3:5, 2:3, 1:3],
        "textures[count - 2] a.npy --layer 2": faces[2],
        "textures[1] a.npy --face -y": faces[:, 3],
        "textures[1] a.npy --layer 1 --face 4 --region 1,1,2,3": faces[1, 4, 1:4, 1:3],
        "textures[2] a.npy --level 2": mipmapped.expected(2),
        "textures[2] a.npy --level 1 --as uint8x4": mipmapped.expected(1)[..., None].view("u1"),
        "textures[2] a.npy --size 8,4 --pitch 128": mipmapped.expected()[:8:2, :8],
    }
    for line, expected in cases.items():
        debugger.run(f"texdump {line}")
        np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), expected, line, strict=True)

    debugger.run("texdump textures[2] levels/a.npy --level all")
    debugger.run("texdump textures[2] levels/{level}.png --level all")
    debugger.run("texdump textures[2] levels/grid.png --level all")
    assert files_in(tmp_path / "levels") == [
        *(f"{level}.png" for level in range(3)),
        *(f"a_{level}.npy" for level in range(3)),
        "grid.png",
    ]
    for level in range(3):
        assert np.array_equal(
            np.load(tmp_path / f"levels/a_{level}.npy"), mipmapped.expected(level)
        )
        assert Image.open(tmp_path / f"levels/{level}.png").size == mipmapped.level_size(level)
    debugger.finish()


def test_picture_options_and_reports(debugger, tmp_path):
    colours = Texture("uint8x4", (6, 4))
    ramp = np.arange(24, dtype="f4").reshape(4, 6) * 10 + 25
    filled = np.where(ramp < 50, -5000, ramp).astype("f4")
    broken = np.where(ramp == 35, np.nan, ramp).astype("f4")
    unit = Texture("float32", (6, 4))
    debugger.scene([colours, Texture.of(ramp), Texture.of(filled), Texture.of(broken), unit])

    def picture(index, options=""):
        line = debugger.run(f"texdump textures[{index}] a.png {options}")
        return np.asarray(Image.open(tmp_path / "a.png")), line

    def scaled(values, low, high):
        return pytest.approx(np.clip((values - low) / (high - low), 0, 1) * 255, abs=0.51)

    pixels = colours.expected()
    for options, expected in {
        "": pixels[..., :3],
        "--channels bgr": pixels[..., 2::-1],
        "--channels rgba": pixels,
        "--channels a": pixels[..., 3],
        "--flip": pixels[::-1, :, :3],
        "--zoom count - 2": pixels[..., :3].repeat(3, 0).repeat(3, 1),
    }.items():
        assert np.array_equal(picture(0, options)[0], expected), options
    ranges = ", ".join(f"{c} {v.min()}..{v.max()}" for c, v in zip("rgba", pixels.T))
    handle = debugger.value("textures[0]")
    assert picture(0)[1] == (
        f"textures[0] (texture {handle}): 6x4 uint8x4 -> a.png; rgb as is; {ranges}\n"
    )

    image, line = picture(1)
    assert image == scaled(ramp, 25, 255) and "stretched over 25..255" in line
    image, line = picture(1, "--range -10, 100 + 20 --region 0,1,6,2")
    assert image == scaled(ramp[1:3], -10, 120)
    assert "y=1..2" in line and "-10..120; values 85..195" in line
    image, line = picture(1, "--colormap viridis")
    assert image[0, 0] == pytest.approx((68, 1, 84), abs=8)
    assert image[-1, -1] == pytest.approx((253, 231, 37), abs=8)
    image, line = picture(1, "--fill 25")
    assert "over 35..255, fill 25" in line and len(set(image[0, 0])) > 1

    image, line = picture(2)
    assert image[1:, :, 0] == scaled(filled[1:], 55, 255) and "fill -5000" in line
    image, line = picture(2, "--fill none")
    assert image == scaled(filled, -5000, 255) and "fill" not in line

    report, warning = picture(3)[1].splitlines()
    assert "values 25..255" in report and re.fullmatch(r"warning: .* \[non-finite\]", warning)

    linear = unit.expected()
    encoded = np.where(linear <= 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    assert picture(4, "--srgb")[0] == pytest.approx(encoded * 255, abs=1)
    debugger.finish()


def test_file_names(new_debugger, tmp_path):
    scene = [Texture("uint8", (4, 2), seed=seed) for seed in range(2)] + [Texture(texture=False)]
    debugger = new_debugger().launch(env={"HOME": str(tmp_path / "home"), "PMI_RANK": "9"})
    debugger.scene(scene, env={"SLURM_PROCID": "2", "OMPI_COMM_WORLD_RANK": "5"})
    first, second = (debugger.value(f"textures[{i}]") for i in range(2))
    pid = debugger.eval("gdb.selected_inferior().pid")

    def written(texture, file):
        folder = f"case{len(list(tmp_path.glob('case*')))}"
        output = debugger.run(f'texdump {texture} "{folder}/{file}"')
        return {name: tmp_path / folder / name for name in files_in(tmp_path / folder)}, output

    for texture, file, expected in [
        ("textures[1]", "a b é$(x).RAW", {"a b é$(x).RAW": 1}),
        ("textures[1]", "{pid}/{rank:02}_{i}.raw", {f"{pid}/05_0.raw": 1}),
        ("textures[0]@2", "a.raw", {"a_0.raw": 0, "a_1.raw": 1}),
        ("textures[1]@1", "a.raw", {"a_0.raw": 1}),
        ("textures[0]@2", "{handle:03}.raw", {f"{first:03}.raw": 0, f"{second:03}.raw": 1}),
        ("textures[0]@2", "{name:.3}.raw", {"tex_0.raw": 0, "tex_1.raw": 1}),
        ("--all", "a.raw", {"a_0.raw": 0, "a_1.raw": 1}),
        ("--all", "{name}.raw", {f"tex{first}.raw": 0, f"tex{second}.raw": 1}),
    ]:
        contents = {name: path.read_bytes() for name, path in written(texture, file)[0].items()}
        assert contents == {name: scene[i].stored() for name, i in expected.items()}

    pages, output = written("textures[0]@3", "a.html")
    assert list(pages) == ["a.html"] and output.count("a.html") == 2
    assert re.search(r"^note: skipped .*zero", output, re.MULTILINE)

    hit = "texdump textures[0] ~/{hit:02}.raw"
    debugger.run(f"{hit}\n{hit}")
    debugger.fails(f"{hit} --level 1")
    assert "home/02.raw" in debugger.run(hit)
    debugger.finish()
    debugger.run("tbreak ready\nrun")
    assert "home/00.raw" in debugger.run(hit)
    assert files_in(tmp_path / "home") == ["00.raw", "01.raw", "02.raw"]
    debugger.finish()


def test_failures(debugger, tmp_path):
    scene = [Texture(), Texture(freed=True), Texture(levels=2), Texture(destroyed=True)]
    debugger.load("scene")
    assert re.search("not being run", debugger.fails("texdump 1 out/a.png"))
    debugger.scene(scene)
    (tmp_path / "out").mkdir()
    (tmp_path / "out/a.npy").write_text("old")
    for line, message in {
        "textures[0] out/a.gif": "unknown extension .gif; use one of .png",
        "textures[0] out/a": "no extension",
        "textures[0] out/{name.upper}.png": "no placeholder",
        "textures[0] out/a.npy --flip": "--flip shapes a picture",
        "textures[0] out/a.exr --range 0,1": "--range shapes a picture",
        "textures[0] out/a.raw --sampled": "stored bytes",
        "textures[0] out/a.npy --level 1": "not mipmapped",
        "textures[0] out/a.npy --region 4,0,5,1": "x from 0 to 7",
        "textures[0] out/a.npy --level missing": '--level missing: .*No symbol "missing"',
        "textures[0] out/a.npy --level count++": "would change the program",
        "textures[0] out/a.npy --level textures[0]@2": "not a number",
        "textures[0] out/a.npy --level *(int *)8": "Cannot access memory",
        "textures[0] out/a.npy --as float24": "unknown format",
        "textures[0] out/a.png --colormap rainbow7": "use one of .*viridis",
        "textures[0] out/a.npy/b.png": "out/a.npy",
        "textures[1] out/a.npy": "freed|destroyed",
        "missing out/a.npy": "missing",
        "0 out/a.npy": "names no texture",
    }.items():
        assert re.search(message, debugger.fails(f"texdump {line}")), line
    assert files_in(tmp_path / "out") == ["a.npy"] and (tmp_path / "out/a.npy").read_text() == "old"

    error = debugger.fails("texdump textures[0]@4 some/a.npy")
    assert re.match(r"2 of 4 textures failed: \S+\[1\]: .*freed.* \| \S+\[3\]: .*destroyed", error)
    assert files_in(tmp_path / "some") == ["a_0.npy", "a_2.npy"]
    for index in (0, 2):
        assert np.array_equal(np.load(tmp_path / f"some/a_{index}.npy"), scene[index].expected())
    debugger.finish()


@pytest.mark.gpu
def test_says_which_level_the_sampler_reached(debugger):
    debugger.scene([Texture("float32", (16, 16), levels=4, sampler=Sampler(mip_max=1))])
    line = debugger.run("texdump textures[0] a.npy --sampled --level 3")
    assert "level 3 (2x2), sampled (the sampler reached level 1)" in line
    info = debugger.json("texinfo textures[0] --sampled --level all --json")
    assert info["sampled_levels"] == [0, 1, 1, 1]
    debugger.finish()


def test_names_of_levels(debugger, tmp_path):
    texture = Texture("uint8x4", (4096, 1), levels=12)
    debugger.scene([texture] * 12)
    debugger.run("texdump textures[0] bytes{level}.npy --level 3 --as uint8")
    assert np.load(tmp_path / "bytes3.npy").tobytes() == texture.stored(3)
    # Texture 1's level 10 and texture 11's level 0 would share a name.
    error = debugger.fails("texdump textures[0]@12 {i}{level}.npy --level all")
    assert "110.npy would be written twice" in error
    assert np.load(tmp_path / "110.npy").tobytes() == texture.stored(10)
    debugger.finish()


def test_each_level_in_a_file_of_its_own_has_its_own_range(debugger):
    levels = [np.arange(16.0).reshape(4, 4), np.array([[100.0, 200], [300, 400]])]
    debugger.scene([Texture("float32", (4, 4), levels=2, data=levels)])
    output = debugger.run("texdump textures[0] {level}.png --level all")
    assert "stretched over 0..15" in output and "stretched over 100..400" in output
    debugger.finish()


def test_a_texture_alone_is_written_under_its_name(debugger, tmp_path):
    debugger.scene([Texture("uint8", (64, 4))])
    debugger.run("texdump textures[0]\ntexdump textures[0] a.npy --size 0x40")
    np.testing.assert_array_equal(
        Image.open(tmp_path / "textures_0.png"), Texture("uint8", (64, 4)).expected()
    )
    assert np.load(tmp_path / "a.npy").shape == (64,)
    debugger.finish()


@pytest.mark.only("gdb")
def test_textures_that_fail_alike_share_one_sentence(debugger):
    debugger.scene([Texture()] * 86)
    error = debugger.fails("texdump --all a.npy --level 1")
    assert error.startswith("86 of 86 textures failed: tex1, tex2, tex3 and 83 more: ")
    assert error.count("not mipmapped") == 1
    debugger.finish()
