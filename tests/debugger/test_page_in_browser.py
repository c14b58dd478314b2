"""The .html page, in headless Chromium. One debugger session writes all the pages."""

import numpy as np
import pytest
from PIL import Image
from support.browser import Tab, chromium
from support.debugger import Debugger
from support.scene import Texture

TYPES = ("uint8", "int8", "uint16", "int16", "uint32", "int32", "float16", "float32")
TYPES += ("unorm8", "snorm8", "unorm16", "snorm16")
MARKUP = "</script><img src=x onerror=window.broken=1><!--<script>&amp;"


def field():
    """Positions with a fill value, a NaN at (5, 2) and an infinity at (7, 9)."""
    values = np.random.default_rng(1).uniform(-3, 9, (16, 24, 4)).astype(np.float32)
    values[10:, 12:, :3] = -1000
    values[2, 5, 1], values[9, 7, 0] = np.nan, -np.inf
    return values


def fireflies():
    values = np.random.default_rng(2).uniform(-2, 5, (16, 24)).astype(np.float32)
    values[3, 4], values[11, 20], values[6, 6] = 9000, 700, -4000
    return values


TEXTURES = {
    "field": Texture.of(field()),
    "bytes": Texture("uint8x4", (24, 16)),
    "unit": Texture("float16x2", (24, 16)),
    "depth": Texture("int16", (24, 16)),
    "fireflies": Texture.of(fireflies()),
    "wide": Texture("uint32x4", (48, 16)),
    "mask": Texture.of(np.random.default_rng(3).integers(0, 2, (16, 24), np.uint8)),
    "volume": Texture("uint16", (12, 8, 6), levels=3),
    "sky": Texture("uint8x2", (4, 4), cube=True, layers=3),
    "rows": Texture("int32", (9,), layers=4),
    **{
        name: Texture(name + ("", "x2", "x4")[index % 3], (5, 3), random_bits=True)
        for index, name in enumerate(TYPES)
    },
}
LONG = Texture("uint8", (2**20 + 7,), resource="linear")
PITCHED = Texture("uint16", (20, 6), resource="pitch2d")
LOOKS = [
    ("field", ""),
    ("field", "--fill none --flip"),
    ("field", "--channels bgr --range -2,8 --srgb"),
    ("field", "--channels g --colormap jet --fill -1000"),
    ("bytes", ""),
    ("bytes", "--channels a"),
    ("bytes", "--channels gb"),
    ("bytes", "--channels bgra"),
    ("unit", ""),
    ("depth", ""),
    ("fireflies", ""),
    ("fireflies", "--range minmax"),
    ("fireflies", "--range 90%"),
    ("fireflies", "--log"),
    ("fireflies", "--range 0.5,5 --log --exposure -1"),
    ("unit", "--exposure 1.5 --srgb"),
    ("depth", "--log"),
    ("mask", "--as bool"),
    ("wide", "--as int64x4"),
    ("wide", "--as uint16x16 --channels 13,4,9"),
]


def named(name):
    return f"textures[{list(TEXTURES).index(name)}]"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def pages(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    scene, steps = Debugger("gdb", folder), Debugger("gdb", folder)
    relay = Debugger("gdb", folder, standin=True)
    try:
        scene.scene([*TEXTURES.values(), PITCHED, LONG])
        for index, (name, options) in enumerate(LOOKS):
            for extension in ("html", "png"):
                scene.run(f"texdump {named(name)} look{index}.{extension} {options}")
        scene.run("texdump textures[0]@count all.html --level all")
        scene.run(f"texdump {named('volume')} part.html --region 2,1,1,6,5,4 --slice x=4")
        scene.run(f'texdump textures[0 * sizeof("{MARKUP}")] hostile.html')
        scene.run(f"texdump textures[{'0 + ' * 30}0]@2 wordy.html")
        scene.run("texdump textures[count - 1] long.html")
        buffer = f"pointers[{len(TEXTURES)}]"
        scene.run(f"texdump {buffer} buffer.html --as uint8 --size 2048")
        scene.finish()
        steps.load("witness", "steps=5").run("texwatch tex hits.html --break stepped --range 0,500")
        steps.run("texwatch --all named.html --break stepped --limit 1")
        steps.run("texwatch tex changes.html --break stepped --as uint8 --size 32\nrun")
        steps.check_ending()
        relay.load("relay", "plain")
        relay.finish("texwatch --args after.html --kernel copy_out --after\nrun")
    finally:
        relay.close()
        scene.close()
        steps.close()
    return folder


@pytest.fixture
def show(browser, pages):
    """Every test also checks that the page raised nothing and asked the network for nothing."""
    tab = Tab(browser)

    def open_page(stem, texture=None):
        tab.open(pages / f"{stem}.html")
        if texture:
            tab.page.locator("nav button").nth(list(TEXTURES).index(texture)).click()
        return tab

    yield open_page
    tab.page.close()
    assert not tab.problems


def check_readout(readout, data, axes):
    place, values, bits = readout
    texel = np.atleast_1d(data[tuple(place[axis] for axis in axes)])
    assert np.array_equal(np.array(values, float).astype(texel.dtype), texel, equal_nan=True)
    assert [int(each, 16) for each in bits] == texel.view(f"u{texel.itemsize}").tolist()
    return place


def test_the_value_under_the_pointer_is_the_texel(show):
    tab = show("all")
    for name in TYPES:
        tab.page.locator("nav button").nth(list(TEXTURES).index(name)).click()
        for x, y in [(0, 0), (4, 0), (2, 1), (4, 2)]:
            place = check_readout(tab.point(x, y), TEXTURES[name].expected(), "yx")
            assert place == {"x": x, "y": y}


@pytest.mark.parametrize("index", range(len(LOOKS)), ids=[" ".join(look) for look in LOOKS])
def test_the_first_view_equals_the_png(show, pages, index):
    png = np.asarray(Image.open(pages / f"look{index}.png").convert("RGBA"), int)
    png = png[::-1] if "--flip" in LOOKS[index][1] else png
    tab = show(f"look{index}")
    shown = tab.colours(24, 16)
    opacity = png[..., 3:] / 255
    over = [png[..., :3] * opacity + square * (1 - opacity) for square in (0x55, 0x88)]
    error = np.minimum(*(np.abs(shown - each).max(axis=2) for each in over))
    assert error.max() <= (0 if opacity.min() == 1 else 2)
    if "--flip" in LOOKS[index][1]:
        rows = tab.centres(1, 16)
        assert rows[0][0][1] > rows[15][0][1]


def test_each_control_changes_the_picture(show):
    tab = show("look0")
    page, seen = tab.page, {tab.picture()}

    def changed(what):
        assert tab.picture() not in seen, what
        seen.add(tab.picture())

    for control in ("channel-a", "channel-r", "channel-b", "srgb", "flip", "zoom-out", "actual"):
        page.click(f"#{control}")
        changed(control)
    page.click("#zoom-in")
    changed("zoom-in")
    for control, value in [("low-slider", "300"), ("high-slider", "700"), ("low", "-1.5")]:
        page.fill(f"#{control}", value)
        page.keyboard.press("Enter")
        changed(control)
    page.select_option("#colormap", "jet")
    changed("colormap")
    for control in ("fit", "auto", "highlight", "next-nan"):
        page.click(f"#{control}")
        changed(control)
    assert tab.readout()[0] == {"x": 5, "y": 2} and tab.readout()[1][1] == "nan"


def test_the_range_and_channels_give_the_right_greys(show):
    tab = show("look4")
    tab.page.click("#channel-g", modifiers=["Shift"])
    green = TEXTURES["bytes"].expected()[..., 1:2].astype(int)
    for end, value in [("low", "100"), ("high", "151")]:
        tab.page.fill(f"#{end}", value)
        tab.page.keyboard.press("Enter")
    assert (tab.colours(24, 16) == np.clip((green - 100) * 5, 0, 255)).all()
    tab.page.click("#reset")
    assert (tab.colours(24, 16) == green).all()


def look(name, options):
    return f"look{LOOKS.index((name, options))}"


def test_the_controls_give_what_the_options_do(show, pages):
    tab = show(look("fireflies", ""))

    def check(options):
        png = np.asarray(Image.open(pages / f"{look('fireflies', options)}.png").convert("RGB"))
        assert np.array_equal(tab.colours(24, 16), png), options

    def enter(**values):
        for control, value in values.items():
            tab.page.fill(f"#{control}", value)
            tab.page.keyboard.press("Enter")

    enter(percent="90")
    check("--range 90%")
    tab.page.click("#auto")
    check("")
    tab.page.click("#minmax")
    check("--range minmax")
    tab.page.keyboard.press("l")
    check("--log")
    enter(low="0.5", high="5", exposure="-1")
    check("--range 0.5,5 --log --exposure -1")
    tab.page.click("#reset")
    check("")


def test_64_bit_integers_are_exact(show):
    _, values, _ = show(look("wide", "--as int64x4")).point(7, 5)
    stored = TEXTURES["wide"].expected().view("i8").reshape(16, 24, 4)
    assert list(map(int, values)) == stored[5, 7].tolist()


def test_any_of_16_channels_can_be_shown(show):
    tab = show(look("wide", "--as uint16x16 --channels 13,4,9"))
    stored = TEXTURES["wide"].expected().view("u2").reshape(16, 24, 16)
    check_readout(tab.point(7, 5), stored, "yx")
    low, high = (float(tab.page.input_value(end)) for end in ("#low", "#high"))
    levels = np.clip((stored - low) / (high - low), 0, 1) * 255
    for channel, shown in [(15, [13, 4, 15]), (4, None), (0, [13, 0, 15])]:
        tab.page.click(f"#channel-{channel}")
        assert not shown or tab.colours(24, 16) == pytest.approx(levels[..., shown], abs=0.51)


def test_a_long_row_is_folded_and_keeps_its_coordinates(show):
    tab = show("long")
    tab.page.evaluate("viewer.viewport.goTo({column: 6, row: 512})")
    tab.page.keyboard.press("ArrowRight")  # past the end of the last row
    assert check_readout(tab.readout(), LONG.expected(), "x") == {"x": 2**20 + 6}
    assert "inf" not in tab.text("#statistics")


def test_all_textures_have_their_variables(show):
    assert show("named").text("#variables") == "tex"


def test_zoom_keeps_the_texel_under_the_pointer_and_a_drag_carries_it(show):
    tab = show("look4")
    before, scale = tab.point(17, 11), tab.text("#scale")
    tab.page.mouse.wheel(0, -200)
    tab.page.locator("#scale", has_not_text=scale).wait_for()
    assert tab.readout() == before
    tab.page.mouse.down()
    tab.page.mouse.move(*tab.on_screen(200, 150))
    tab.page.mouse.up()
    assert tab.readout() == before
    assert tab.colours(18, 12)[11, 17].tolist() == [int(value) for value in before[1][:3]]
    tab.page.mouse.click(*tab.on_screen(200, 150))
    tab.page.keyboard.press("ArrowRight")
    assert check_readout(tab.readout(), TEXTURES["bytes"].expected(), "yx") == {"x": 18, "y": 11}


def test_level_and_slice_selectors(show):
    tab, volume = show("all", "volume"), TEXTURES["volume"]
    tab.page.fill("#slice-input", "2")
    assert check_readout(tab.point(5, 1), volume.expected(), "zyx") == {"x": 5, "y": 1, "z": 2}
    tab.page.fill("#level-input", "1")
    assert check_readout(tab.point(5, 1), volume.expected(1), "zyx") == {"x": 5, "y": 1, "z": 2}
    tab.page.select_option("#axis", "x")
    tab.page.fill("#slice-input", "4")
    assert check_readout(tab.point(3, 1), volume.expected(1), "zyx") == {"x": 4, "y": 3, "z": 1}
    place = check_readout(show("part").point(3, 2), volume.expected(), "zyx")
    assert place == {"x": 4, "y": 4, "z": 3}


def test_layer_and_face_selectors(show):
    tab = show("all", "sky")
    tab.page.fill("#layer-input", "2")
    tab.page.fill("#face-input", "3")
    place = check_readout(tab.point(1, 2), TEXTURES["sky"].expected(), ("layer", "face", "y", "x"))
    assert place == {"x": 1, "y": 2, "face": 3, "layer": 2}
    assert "-Y" in tab.text("#face")
    readout = show("all", "rows").point(8, 3)
    assert check_readout(readout, TEXTURES["rows"].expected(), ("layer", "x")) == {
        "x": 8,
        "layer": 3,
    }


def test_a_watch_collects_its_hits(show):
    tab, pictures = show("hits"), set()
    for hit in range(5):
        tab.page.fill("#hit-input", str(hit))
        assert tab.point(9, 0)[1] == [str(100 * hit + 9)]
        pictures.add(tab.picture())
    assert len(pictures) == 5
    tab.page.click("#play")
    tab.page.locator("#hit output", has_not_text="hit 4").wait_for()


def test_changes_dims_only_what_stayed(show):
    tab = show("changes")
    tab.page.keyboard.press("]")
    plain = tab.colours(32, 1)[0, :, 0]
    tab.page.click("#changes")
    old, new = ((np.arange(8, dtype=np.float32) + 100 * step).view(np.uint8) for step in (0, 1))
    assert np.array_equal(plain, new)
    assert np.array_equal(tab.colours(32, 1)[0, :, 0] == plain, old != new)


def test_after_opens_on_what_the_kernel_wrote(show):
    tab = show("after")
    assert "arg0" in tab.text("#name") and "hit 0, after it" in tab.text("#hit output")
    assert any(bits != "0x00" for bits in tab.point(3, 0)[2])
    tab.page.keyboard.press("[")
    assert "before the kernel" in tab.text("#hit output")
    assert "never written" not in tab.text("#findings")


def test_a_buffer_can_be_read_with_another_shape(show):
    tab = show("buffer")
    tab.page.select_option("#read-type", "uint16")
    for name, value in [("width", 20), ("pitch", PITCHED.pitch), ("offset", 2)]:
        tab.page.fill(f"#read-{name}", str(value))
        tab.page.keyboard.press("Tab")
    assert tab.point(7, 2)[1] == [str(PITCHED.expected()[2, 8])]
    tab.page.click("#read-reset")
    assert tab.page.input_value("#read-width") == "2048"
    assert not show("look0").page.is_visible("#shape")


def test_a_page_that_is_still_growing_opens(show, pages):
    (pages / "cut.html").write_bytes((pages / "hits.html").read_bytes()[:-40])
    assert show("cut").page.get_attribute("#hit-input", "max") == "3"


def test_the_panels_describe_the_texture(show):
    tab = show("look0")
    assert "warning: non-finite" in tab.text("#findings")
    descriptor = " ".join(tab.text("#descriptor").split())
    assert "format float32x4" in descriptor and "address clamp, clamp" in descriptor
    assert "fill -1000" in tab.text("#legend")
    means = tab.page.locator("#statistics tr", has_text="mean").locator("td").all_inner_texts()
    assert float(means[3]) == pytest.approx(field()[..., 3].mean(), rel=1e-3)


def test_names_stay_text(show):
    tab = show("hostile")
    assert MARKUP in tab.text("#name") and MARKUP in tab.page.title()
    assert tab.page.locator("img").count() == 0
    assert tab.page.evaluate("window.broken") is None


def test_a_long_name_keeps_its_end(show):
    """That is where the arguments of one kernel, or the members of one container, differ."""
    gaps = show("wordy").page.evaluate("""[...document.querySelectorAll("nav .name")].map((box) => {
        const text = document.createTreeWalker(box, NodeFilter.SHOW_TEXT).nextNode();
        const last = new Range();
        last.setStart(text, text.length - 1);
        last.setEnd(text, text.length);
        const gap = box.getBoundingClientRect().right - last.getBoundingClientRect().right;
        return [box.scrollWidth > box.clientWidth, Math.round(gap)];
    })""")
    assert gaps == [[True, 0]] * 2
