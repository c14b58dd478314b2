"""A trace's page, in headless Chromium. The traces come from NumPy, with no debugger."""

import shutil

import numpy as np
import pytest
from support.browser import TraceTab, chromium
from support.photos import photo
from support.traces import BAD_COLUMNS, Recording, pipeline

WIDTH, HEIGHT = SIZE = (60, 40)
MARKUP = "</script><img src=x onerror=window.broken=1><!--<script>&amp;"
CAMERA = photo("camera.png", "L", SIZE)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def tab(browser):
    """Every test also checks that the page raised nothing and loaded only its own files."""
    opened = TraceTab(browser)
    yield opened
    opened.page.close()
    assert not opened.problems


@pytest.fixture
def run(tmp_path):
    return Recording(tmp_path / "run")


@pytest.fixture(scope="module")
def good(tmp_path_factory):
    made = pipeline(tmp_path_factory.mktemp("good"), SIZE)
    made.build(not_kept={"blur_rows": 1200}, problems=["the disk was nearly full"])
    return made


def stored(run, launch, image, phase="after"):
    return run.load(run.launches[launch]["images"][image][phase])


def test_a_row_describes_its_launch(tab, good):
    tab.open(good.folder / "index.html")
    rows = tab.texts(".launch")
    assert len(rows) == 12
    assert rows[8] == "8 blur_columns grid 38x25x1 app.cu:65 width=60 height=40 radius=3"
    assert tab.page.locator(".launch img").last.evaluate("(img) => img.naturalWidth") == WIDTH
    assert tab.texts("#ending p") == ["the disk was nearly full", "Not kept: 1,200 of blur_rows"]


def test_inputs_stand_beside_outputs(tab, good):
    tab.open(good.folder / "index.html")
    assert tab.launch == 11 and tab.texts(".caption b") == ["Input", "Output"]
    assert tab.texts(".card b") == ["linear", "blurred", "edges", "frame"]
    given, written = tab.hover(1, 31, 17)
    assert np.array_equal(np.float32(given), stored(good, 11, 0)[17, 31])
    assert written == stored(good, 11, 3)[17, 31].tolist()
    assert tab.at(1, 31, 17)["colour"] == written[:3]
    tab.click(".card:has-text('edges')")
    assert np.float32(tab.hover(0, 5, 6)[0]) == stored(good, 11, 2)[6, 5]
    assert "(inferred)" in tab.texts(".caption")[0] and "may be wrong" in tab.text("#shape")
    assert tab.click("#modes [value=changes]").texts(".caption")[1].startswith("After frame")


def test_only_what_is_shown_is_loaded(tab, good):
    tab.open(good.folder / "index.html")
    assert len([name for name in tab.loaded if name.endswith(".js")]) == 2


@pytest.mark.parametrize(
    ("dtype", "channels"),
    [("u1", 3), ("i1", 1), ("?", 1), ("f2", 3), ("u2", 16), ("f4", 4), ("i8", 1), ("f8", 3)],
)
def test_every_byte_arrives(tab, run, dtype, channels):
    """The file has several pieces, of which some compress and some do not."""
    rows = 2_400_000 // (301 * channels * np.dtype(dtype).itemsize)
    values = np.resize(np.arange(1000) // 7, (rows, 301, channels)).astype(dtype)
    noise = values[rows // 2 :].view("u1")
    noise[...] = np.random.default_rng(0).integers(0, 2 if dtype == "?" else 256, noise.shape)
    run.launch("k", run.image("a", values))
    assert tab.open(run.build()).bytes(0) == values.tobytes()


def test_the_cache_is_bounded(tab, run):
    for value in range(6):
        run.launch("k", run.image("a", np.full((64, 64), value, np.uint8)))
    tab.open(run.build())
    tab.page.evaluate("viewer.store.capacity = 3 * 64 * 64")
    for value in (4, 3, 2, 1, 0):
        assert tab.press("ArrowUp").hover(0, 1, 1) == [[value]]
    assert tab.page.evaluate("viewer.store.cache.size") == 3
    assert tab.press("End").hover(0, 1, 1) == [[5]]


def test_it_does_not_open_on_black(tab, run):
    run.launch("draw", run.writes("out", "a", CAMERA // 64))
    run.launch("count", run.writes("out", "b", np.arange(100)))
    run.launch("clear", run.writes("out", "a", np.zeros_like(CAMERA)))
    run.launch("idle")
    assert tab.open(run.build()).launch == 0
    row, column = divmod(int(CAMERA.argmax()), WIDTH)
    assert tab.at(0, column, row)["colour"] == [255] * 3 and "0..3" in tab.text(".footer")
    assert "no image" in tab.press("End").text("#stage")


def test_changes_shows_before_and_after(tab, run):
    after = CAMERA.copy()
    after[7, 9] += 5
    run.launch("dot", run.image("out", CAMERA, after))
    tab.open(run.build()).click("#modes [value=changes]")
    assert tab.texts(".caption")[2] == "Changes 1 texel changed, by up to 5"
    assert tab.hover(0, 9, 7) == [[CAMERA[7, 9]], [after[7, 9]], [5]]
    assert tab.at(2, 9, 7)["colour"][0] == 255 and len(set(tab.at(2, 10, 7)["colour"])) == 1


def test_one_changed_texel_shows_in_a_large_picture(tab, run):
    before = np.zeros((1080, 1920), np.uint8)
    after = before.copy()
    after[501, 903] = 1
    run.launch("dot", run.image("out", before, after))
    tab.open(run.build(), "#launch=0&view=changes")
    assert tab.at(2, 903, 501)["colour"][0] == 255


def test_two_runs_open_on_their_first_difference(tab, tmp_path):
    other, bad = pipeline(tmp_path / "good", SIZE), pipeline(tmp_path / "bad", SIZE, bug="edge")
    first, theirs, own = bad.compare(other), stored(other, 8, 1), stored(bad, 8, 1)
    bad.launches[10]["against"].update(verdict="added", images=[], missing_before=["sharpen"])
    path = bad.build(other, first_difference=first)
    shutil.rmtree(other.folder)
    assert tab.open(path).launch == 8 and tab.text("#verdict") == first["message"]
    assert tab.texts(".caption b") == ["Other run", "This run", "Difference", "Input"]
    assert f"{BAD_COLUMNS * HEIGHT} texels differ" in tab.texts(".caption")[2]
    found = [np.float32(each) for each in tab.hover(2, WIDTH - 1, 20)]
    assert np.array_equal(found[:2], [theirs[20, -1], own[20, -1]])
    assert found[2] == pytest.approx(np.abs(own - theirs)[20, -1].max())
    marks = ["first difference", "inputs differ", "added", "inputs differ"]
    assert tab.texts(".launch .badge") == ["same"] * 8 + marks
    assert tab.texts(".gap") == ["Only in the other run: sharpen"]
    assert tab.press("Home").click("#to-difference").launch == 8
    assert tab.open(bad.build(finished=False)).launch == 8


def test_the_other_run_may_have_another_shape_or_no_file(tab, run, tmp_path):
    other = Recording(tmp_path / "other")
    theirs = [other.save(photo("coffee.png", "RGBA", (30, 20))), "images/gone.npy"]
    for path in theirs:
        image = {"name": "out", "before": None, "after": path, "differs_after": 1}
        against = {"verdict": "differs", "message": "it differs", "images": [image]}
        run.launch("k", run.image("out", CAMERA * 0, CAMERA), against=against)
    tab.open(run.build(other, finished=False))
    assert tab.bytes(0) == other.load(theirs[0]).tobytes() and tab.bytes(1) == CAMERA.tobytes()
    assert tab.texts(".cover") == ["The sizes or types differ."]
    assert "gone.npy" in tab.press("ArrowDown").texts(".cover")[0]
    assert tab.bytes(1) == CAMERA.tobytes()


def test_the_first_nan_is_marked_and_opened(tab, tmp_path):
    tab.open(pipeline(tmp_path, SIZE, bug="nan").build())
    assert tab.launch == 9 and tab.texts(".launch .badge") == ["first NaN", "1 warning"]
    assert "non-finite, in edges" in tab.text("#findings")
    assert tab.readout()[:2] == ({"x": WIDTH // 2, "y": HEIGHT // 3}, ["nan"])
    assert tab.texts("#history li")[0].startswith("Last changed by 9 sobel")
    assert tab.press("j", "j").readout()[0]["x"] == WIDTH // 2 + 1


def test_a_texel_leads_from_a_texture_to_the_surface_that_wrote_it(tab, good):
    tab.open(good.folder / "index.html", "#launch=8")
    found = tab.pin(0, 12, 30)
    assert found[0].startswith("Last changed by 7 blur_rows through out")
    assert found[1].startswith("Earlier, by 1 blur_rows") and "No earlier" in found[2]
    assert tab.click("#history .link >> nth=0").launch == 7
    place, values, _ = tab.readout()
    assert place == {"x": 12, "y": 30}
    assert np.array_equal(np.float32(values), stored(good, 7, 1)[30, 12])
    tab.page.go_back()
    assert tab.settled().launch == 8 and tab.readout()[0] == place


def test_a_texel_that_no_launch_changed_says_so(tab, good):
    tab.open(good.folder / "index.html", "#launch=0")
    assert tab.pin(0, 3, 3)[0].startswith("No kept launch was seen to change it")
    tab.open(good.folder / "index.html", "#launch=6")
    assert tab.pin(0, 4, 4)[0].startswith("Changed between 0 to_linear and launch 6")


def test_a_texel_is_followed_through_pointers_into_one_allocation(tab, run):
    pool = np.zeros((HEIGHT, 64), np.float32)

    def launch(kernel, view, value, where=...):
        before = view.copy()
        view[where] = value
        offset = view.ctypes.data - pool.ctypes.data
        fields = {"memory": "pool", "offset": offset, "strides": list(view.strides)}
        run.launch(kernel, run.image("p", before, view.copy(), **fields))

    launch("fill", pool.reshape(-1), 1)
    launch("tile", pool[10:20, 30:50], 2)
    launch("bytes", pool.view("u1")[15:], 0x41, (0, 4 * 33 + 3))
    launch("elsewhere", pool[:, :WIDTH], 3, (0, 0))
    tab.open(run.build(), "#launch=3&view=single")
    assert tab.pin(0, 5, 5)[0] == "Last changed by 0 fill through p 0 → 1"
    assert tab.pin(0, 33, 15)[:3] == [
        "Last changed by 2 bytes through p 2 → 8",
        "Earlier, by 1 tile through p 1 → 2",
        "Earlier, by 0 fill through p 0 → 1",
    ]
    tab.click("#history .link >> nth=1")
    assert tab.launch == 1 and tab.readout()[0] == {"x": 3, "y": 5}


def test_a_launch_that_cannot_be_matched_is_not_passed_over(tab, run):
    run.launch("level", run.image("s", CAMERA[::2], ~CAMERA[::2], object="surface", memory="array"))
    run.launch("read", run.image("t", CAMERA, object="texture", memory="array"))
    tab.open(run.build(), "#launch=1")
    assert tab.pin(0, 1, 1)[0].startswith("0 level may have changed it")
    assert not tab.page.is_visible("#shape")


def test_a_reload_keeps_the_selection(tab, good):
    tab.open(good.folder / "index.html").page.fill("#filter", "tone")
    tab.click(".launch:has-text('tone_map') >> nth=0").click(".card:has-text('blurred')")
    tab.click("#modes [value=single]").enter(width=30)
    tab.pin(0, 7, 9)
    tab.page.wait_for_url("**/*texel=277*")
    seen = tab.texts(".caption"), tab.texts(".launch"), tab.readout()
    tab.page.reload()
    assert tab.settled().launch == 5 and "blurred, read as 30x80" in seen[0][0]
    assert (tab.texts(".caption"), tab.texts(".launch"), tab.readout()) == seen


def test_the_filter_and_the_keys(tab, good):
    tab.open(good.folder / "index.html").press("Home", "/")
    tab.page.keyboard.type("blur_ ROWS")
    assert tab.text("#matches") == "2 of 12"
    assert [tab.press("ArrowDown").launch for _ in range(3)] == [1, 7, 7]
    assert tab.press("Enter", "[", "m").launch == 1 and tab.texts(".caption b")[0] == "Before"


def test_panes_zoom_together_and_the_next_launch_keeps_it(tab, good):
    tab.open(good.folder / "index.html", "#launch=1").pin(1, 30, 20)
    tab.press("+", "+", "ArrowRight")
    spacing = [tab.at(pane, 31, 20)["x"] - tab.at(pane, 30, 20)["x"] for pane in (0, 1)]
    assert spacing[0] == spacing[1] > 16
    tab.page.mouse.move(0, 0)
    tab.press("]", "]", "]").press("]")
    assert tab.launch == 5 and tab.readout()[0] == {"x": 31, "y": 20}
    assert tab.at(1, 31, 20)["x"] - tab.at(1, 30, 20)["x"] == spacing[0]


def test_a_flat_buffer_is_folded_and_can_be_read_again(tab, run):
    padded = np.zeros((HEIGHT, 64, 2), np.float16)
    padded[:, :WIDTH] = CAMERA[..., None] + np.float16([0, 0.5])
    flat = np.frombuffer(bytes(24) + padded.tobytes(), np.uint8)
    run.launch("k", run.writes("out", "out", flat, shape_from="none"))
    tab.open(run.build()).hover(0, 5, 2)
    assert tab.readout()[:2] == ({"x": 2 * 128 + 5}, [str(flat[2 * 128 + 5])])
    tab.enter(type="float16", channels=2, width=WIDTH, pitch=256, offset=24)
    assert tab.texts(".caption") == ["Output out, read as 60x40 float16x2"]
    assert tab.bytes(0) == padded[:, :WIDTH].tobytes()
    assert tab.pin(0, 9, 8)[0].endswith(f"0 0 → {CAMERA[8, 9]} {CAMERA[8, 9]}.5")
    assert tab.click("#read-reset").bytes(0) == flat.tobytes()


def test_padding_is_read_from_the_raw_bytes_or_else_is_not_kept(tab, run):
    padded = np.full((HEIGHT, 64), 7, np.uint8)
    padded[:, :WIDTH] = CAMERA
    raw = dict.fromkeys(("before", "after"), run.save(padded.reshape(-1)))
    run.launch("k", run.image("a", CAMERA, strides=[64, 1], raw=raw))
    run.launch("k", run.image("b", CAMERA, strides=[64, 1]))
    tab.open(run.build(), "#launch=0")
    assert tab.page.input_value("#read-pitch") == "64"
    assert tab.enter(width=64).bytes(0) == padded.tobytes()
    tab.click(".launch >> nth=1").enter(width=64)
    assert tab.hover(0, 59, 3) == [[CAMERA[3, 59]]]
    place = tab.at(0, 60, 3)
    tab.page.mouse.move(place["x"], place["y"])
    assert tab.readout()[1] == ["not kept"]


def test_planes_and_bfloat16_are_read_again_as_they_lie(tab, run):
    pixels = photo("coffee.png", "RGB", SIZE)
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    run.launch("k", run.image("a", pixels, strides=[WIDTH, 1, WIDTH * HEIGHT]))
    widened = CAMERA.astype(np.float32)
    run.launch("k", run.image("b", widened, format="bfloat16", strides=[2 * WIDTH, 2]))
    assert tab.open(run.build(), "#launch=0").enter(width=30).bytes(0) == planes.tobytes()
    tab.click(".launch >> nth=1").enter(width=30)
    assert tab.bytes(0) == widened.view("u2")[:, 1::2].tobytes()
    assert tab.hover(0, 4, 3) == [[CAMERA[1, 34]]]


def test_volumes_and_layers_have_sliders(tab, run):
    volume = np.random.default_rng(0).integers(0, 999, (9, 20, 30), np.uint16)
    after = volume.copy()
    after[7, 3, 4] = 1000
    run.launch("k", run.image("v", volume, after, axes=["z", "y", "x"]))
    run.launch("k", run.image("l", volume, axes=["layer", "y", "x"], object="texture"))
    tab.open(run.build(), "#launch=0&view=changes")
    assert tab.hover(1, 4, 3)[:2] == [[volume[7, 3, 4]], [1000]]
    tab.page.fill("#slice-input", "2")
    assert tab.hover(0, 5, 6)[:2] == [[volume[2, 6, 5]]] * 2
    tab.page.select_option("#axis", "x")
    tab.page.fill("#slice-input", "11")
    assert tab.hover(0, 5, 6)[0] == [volume[6, 5, 11]]
    tab.click(".launch >> nth=1").page.fill("#layer-input", "8")
    assert tab.hover(0, 1, 2) == [[volume[8, 2, 1]]]


def test_a_crash_opens_on_the_inputs_of_its_launch(tab, run):
    run.launch("fine", run.writes("out", "a", CAMERA))
    run.skipped = 40
    unread = {**run.reads("lost", "a"), "before": None, "after": None, "error": "it was freed"}
    images = [unread, {**run.reads("in", "a"), "after": None}]
    scalars = {"seed": 2**64 - 1}
    run.launch("graph", *images, members=["one", "two"], notes=["one step"], scalars=scalars)
    tab.open(run.build(complete=False))
    assert tab.launch == 41 and tab.bytes(0) == CAMERA.tobytes()
    assert tab.texts(".gap") == ["40 launches not kept"] and "not complete" in tab.text("#ending")
    assert tab.texts(".launch .badge") == ["did not finish", "unread", "graph of 2"]
    assert tab.texts("#findings li") == ["lost was not read: it was freed", "one step"]
    assert {"one", "two", f"{2**64 - 1} (int32)"} <= set(tab.texts("#launch td"))
    assert "it was freed" in tab.click(".card:has-text('lost')").text("#stage")


def test_a_page_that_is_cut_anywhere_opens_up_to_the_last_whole_launch(tab, tmp_path):
    path = pipeline(tmp_path, SIZE, frames=1).build(finished=False)
    whole = path.read_bytes()
    start = b'<script type="application/json" class="launch">'
    first, last = whole.index(start), whole.rindex(start)
    for end, count in [(first, 0), (last + 20, 5), (last + 300, 5), (len(whole) - 5, 5), (None, 6)]:
        path.write_bytes(whole[:end])
        tab.page.goto("about:blank")
        assert len(tab.open(path).texts(".launch")) == count and "cut off" in tab.text("#ending")


def test_a_missing_piece_is_said_and_no_stale_texel_is_shown(tab, run):
    run.launch("k", run.image("a", CAMERA))
    run.launch("k", run.image("a", ~CAMERA))
    tab.open(run.build())
    (run.folder / "page/0-0.js").unlink()
    assert "page/0-0.js is missing" in tab.press("ArrowUp").text("#stage")
    assert not tab.page.locator(".pane canvas").first.is_visible()
    assert ["ERR_FILE_NOT_FOUND" in each.text for each in tab.problems] == [True]
    tab.problems.clear()


def test_names_stay_text(tab, run):
    finding = {"id": MARKUP, "severity": "note", "message": MARKUP, "image": MARKUP}
    stack = [{"function": MARKUP, "file": MARKUP, "line": 1}]
    fields = {"findings": [finding], "stack": stack, "members": [MARKUP], "notes": [MARKUP]}
    run.launch(MARKUP, run.writes(MARKUP, MARKUP, CAMERA), scalars={MARKUP: MARKUP}, **fields)
    tab.open(run.build(problems=[MARKUP], not_kept={MARKUP: 1}))
    assert tab.text("#kernel") == MARKUP and MARKUP in tab.pin(0, 1, 1)[0]
    assert tab.page.locator("img:not(.thumbnail)").count() == 0
    assert tab.page.evaluate("window.broken") is None


def test_a_long_list_makes_only_the_rows_that_are_near(tab, run):
    image = run.writes("out", "a", CAMERA)
    for index in range(2000):
        run.launch(f"step{index % 500}x", image)
    assert tab.open(run.build()).launch == 1999 and len(tab.texts(".launch")) < 40
    tab.page.evaluate("launches.scrollTop = launches.scrollHeight / 2")
    assert tab.click(".launch:has-text('step3x')").launch == 1003
    assert tab.press("PageDown").launch == 1013
    tab.page.fill("#filter", "step7x")
    assert [each.split()[0] for each in tab.texts(".launch")] == ["7", "507", "1007", "1507"]


def test_a_region_is_outlined_and_its_finding_marked(tab, run):
    box = {"x": [10, 29], "y": [5, 14], "z": [0, 0], "layer": [0, 0], "level": [0, 0]}
    sampled = {"read": {**box, "coordinates": [[10.5, 5.5], [29.5, "inf"]]}, "written": None}
    stored = {"read": None, "written": {"bytes": [0, 2399]}}
    site = {"fetched": {"file": f"/src/{MARKUP.replace('/', '')}.cu", "line": 41}}
    finding = {"id": "coordinates", "severity": "warning", "message": "m", "image": "in"}
    for findings in ([{**finding, "sites": site}], []):
        run.launch(
            "crop",
            run.image("in", CAMERA, object="texture", regions=sampled),
            run.image("out", CAMERA, regions=stored),
            untouched=[run.image("spare", CAMERA)],
            findings=findings,
        )
    tab.open(run.build())
    assert tab.launch == 0 and tab.texts(".launch .badge") == ["coordinates"]
    assert tab.texts(".card b") == ["in", "out"]
    assert tab.texts(".caption")[0].endswith("sampled at x 10..29, y 5..14")
    assert "<script>&amp;.cu:41" in tab.text("#findings")
    panel = tab.text("#launch")
    assert "in sampled (10.5, 5.5) to (29.5, inf)" in panel and "Not touched: spare" in panel
    outline = tab.page.evaluate(
        """() => {
          const {viewport, canvas} = viewer.panes.used[0];
          const [x, y] = viewport.corner({column: 10, row: 9});
          const at = (left) => [...canvas.getContext("2d").getImageData(left, y, 1, 1).data];
          return [at(x - 2), at(x + 20 * viewport.scale + 2)];
        }"""
    )
    assert outline == [[0x4D, 0xE1, 0xFF, 255]] * 2
    assert tab.at(0, 10, 5)["colour"] == tab.at(1, 10, 5)["colour"]
