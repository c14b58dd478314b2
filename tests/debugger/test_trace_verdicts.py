"""What `--against` says of runs that are hard to compare. Each is a script with an argument."""

import textwrap

import numpy as np
import pytest
from support import machine, tracing
from support.scene import Texture, write_scene
from support.tracing import script

pytestmark = pytest.mark.standin


@pytest.fixture
def compare(run_program, tmp_path):
    """Traces a script with n = 1, and against that with n = 2."""

    def run(text, second=(), **options):
        program = script("n = int(sys.argv[1])\n" + textwrap.dedent(text))
        good = tracing.trace(run_program, tmp_path / "good", *program, 1, **options)
        made = tracing.trace(
            run_program, tmp_path / "bad", "--against", "good", *second, *program, 2, **options
        )
        assert good.printed == made.printed == "OK\n"
        return made

    return run


def test_garbage_that_no_kernel_writes_is_no_difference(compare):
    made = compare("""
        def red_only(out):
            out[::4] = bytes(range(256))
        def first_half(out):
            out[:512] = noise(512, 0)
        def addresses(given, out):
            out.cast("Q")[1::2] = memoryview(bytes(given_buffer) * 32).cast("Q")
        given_buffer, colours = Buffer(noise(1024, n)), Buffer(noise(1024, n))
        launch("_Z3redP6uchar4", colours, body=red_only)
        launch("half", given_buffer, body=first_half)
        launch("_Z4readPKhPh", given_buffer, colours, body=lambda *_: None)
        launch("_Z4readPKhPh", Buffer(noise(1024, n)), colours, body=lambda *_: None)
        links = Buffer(bytes(512))
        launch("link", given_buffer, links, 64, body=addresses)
        launch("follow", links, Buffer(bytes(64)), body=fill(1))
    """)
    assert (made.status, made.verdicts) == (0, ["same"] * 6)
    assert "arg0 of launch 0, red, differs in 256 texels that it did not change" in made.said
    assert any("look like addresses" in each for each in made.json["doubts"])


def test_a_result_from_garbage_is_not_said_to_have_equal_inputs(compare):
    made = compare("""
        def first_half(out):
            out[:512] = noise(512, 0)
        def copy(given, out):
            out[:] = given
        middle = Buffer(noise(1024, n))
        launch("_Z4halfPh", middle, body=first_half)
        launch("_Z4copyPKhPh", middle, Buffer(bytes(1024)), body=copy)
    """)
    assert made.first["index"] == 1 and "But arg0 differed before it too" in made.last_line


def test_a_kernel_that_works_in_place_on_another_upload(compare):
    made = compare("""
        def invert(image):
            image[:] = bytes(255 - each for each in image)
        launch("_Z6invertPh", Buffer(noise(1000, 0) + bytes([n]) * 24), body=invert)
    """)
    assert made.verdicts == ["inputs"]
    assert "different inputs: arg0 differs in 24 texels, all in elements 1000..1023" in made.said


def test_a_write_through_a_pointer_to_const_is_a_result(compare):
    made = compare("""
        launch("_Z5cheatPKh", Buffer(bytes(64)), body=fill(n))
    """)
    assert made.verdicts == ["differs"] and made.load(made.output(0)).tobytes() == bytes([2]) * 64


def test_a_table_is_compared_but_for_its_addresses(compare):
    made = compare("""
        import struct
        def scale(table):
            table[8:16] = struct.pack("2f", 3 * n, 1)
        spacers = [Buffer(bytes(64)) for _ in range(n)]
        leaf = Buffer(noise(64, 0))
        table = Buffer(bytes(leaf) + struct.pack("2f", 0.5, 1))
        launch("read", table, Buffer(bytes(64)), body=fill(1))
        launch("scale", table, body=scale)
    """)
    reached = {each["name"]: each["is_table"] for each in made.launches[1]["images"]}
    assert reached == {"arg0": True, "arg0.at0": False}
    assert (made.status, made.verdicts) == (1, ["same", "differs"])


def test_what_was_not_compared_is_no_pass(compare):
    text = """
        launch("small", Buffer(bytes(64)), body=fill(1))
        launch("huge", Buffer(bytes((1 << 20) + 4)), body=fill(n))
        launch("unseen", n)
    """
    made = compare(text, second=("--room", 1))
    assert (made.status, made.verdicts) == (0, ["same", "unsure", "unsure"])
    assert "arg0 of launch 1, huge, is not compared" in made.said
    assert made.last_line == "no difference in the results of 1 launch; 2 more were not compared"


def test_runs_with_nothing_in_common_fail(compare):
    made = compare(
        "launch(f'kernel{n}', Buffer(bytes(64)), body=fill(1))", second=("--kernel", "k*")
    )
    assert (made.status, made.verdicts) == (1, ["added"])
    assert "this trace has --kernel k* --skip 0 and the other has --kernel * --skip 0" in made.said
    assert "no launch could be compared" in made.last_line and "no difference" not in made.said


def test_threads_may_launch_in_another_order(compare):
    made = compare("""
        import threading
        turns = [threading.Semaphore(0) for _ in range(3)]
        def work(number):
            use_context()
            out = Buffer(bytes(64))
            for step in range(3):
                turns[number].acquire()
                launch("step", out, body=fill(10 * number + step + 1))
                turns[2].release()
        threads = [threading.Thread(target=work, args=(number,)) for number in range(2)]
        for each in threads:
            each.start()
        for number in [0, 0, 0, 1, 1, 1] if n == 1 else [1, 0, 1, 1, 0, 0]:
            turns[number].release()
            turns[2].acquire()
    """)
    assert (made.status, made.verdicts) == (0, ["same"] * 6) and "several threads" in made.said
    assert [each["against"]["index"] for each in made.launches] == [3, 0, 4, 5, 1, 2]


def test_a_buffer_that_ends_at_its_last_change_has_no_difference_beyond(compare):
    made = compare("""
        def fade(pool):
            pool[:1000] = noise(600, 0) + bytes(400)
        launch("step", Buffer(bytes(64)), body=fill(1))
        launch("_Z4fadePh", Buffer(bytes([255 * (n - 1)]) * (2 << 20)), body=fade)
    """)
    assert (made.status, made.verdicts) == (0, ["same", "unsure"])
    assert "arg0 of launch 1, fade, is compared only in part" in made.said


def test_what_an_inferred_shape_takes_for_padding_is_compared(compare):
    text = """
        def rows(out):
            for y in range(24):
                out[64 * y : 64 * y + 40] = bytes(range(y + 1, y + 41))
            out[64 * 5 + 50] = n
        launch("_Z4rowsPhiii", Buffer(bytes(64 * 24)), 64, 40, 24, body=rows, grid=(40, 24))
    """
    made = compare(text, env=machine.driver_with_records(standin=True))
    assert made.output(0)["shape"] == [24, 40]
    assert made.last_line.endswith("with equal inputs, arg0 differs in 1 texel, by up to 1")


@pytest.mark.parametrize(
    ("variables", "verdict", "words"),
    [
        ("gain=bytes([n] * 4), bias=bytes(4)", "inputs", "module's variable gain differs. After"),
        ("is_on=bytes([n])", "inputs", "may have been given different inputs"),
        ("weights=bytes(5000) + bytes([n])", "inputs", "variable weights differs"),
        ("gain=bytes(4), scene=bytes(Buffer(bytes(64))) * 2", "differs", "with equal inputs"),
        ("key=bytes([n, 0, 0, 0, 0, 0x60, 0, 0])", "differs", "But key differed in what look like"),
        ("key=bytes([1, 0, 0, 0, 0, 0x60, 0, 0])", "differs", "with equal inputs"),
        ("large=bytes([n]) * 70000", "differs", "But large could not be compared"),
    ],
)
def test_a_modules_variables_are_inputs(compare, variables, verdict, words):
    text = f"""
        unused = [Buffer(bytes(1 << 20)) for _ in range(n)]
        launch("shade", Buffer(bytes(64)), body=fill(n), {variables})
    """
    made = compare(text, env=machine.driver_with_records(standin=True))
    assert (made.status, made.verdicts) == (1, [verdict]) and words in made.last_line


@pytest.mark.parametrize(
    ("first", "verdict", "words"),
    [
        ("7, gain=bytes([n] * 4)", "inputs", "its module's variable gain differs"),
        ("n, gain=bytes(4)", "inputs", "first.arg0 is 2 in place of 1"),
        ("7, gain=bytes(4)", "differs", "with equal inputs"),
    ],
)
def test_each_kernel_of_a_whole_graph_has_its_own_inputs(compare, first, verdict, words):
    text = f"""
        out = Buffer(bytes(64))
        def record(stream):
            launch("first", {first}, stream=stream)
            launch("second", out, 7, body=fill(n), stream=stream, gain=bytes(4))
        in_graph(record, is_whole=True)
    """
    made = compare(text, env=machine.driver_with_records(standin=True))
    assert (made.kernels, made.verdicts) == (["graph"], [verdict]) and words in made.last_line


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ("ctypes.c_uint64(0x6000_0000_0000 + n)", "But arg0 differed in what look like addresses"),
        ("ctypes.c_uint64(0x6000_0000_0000)", "with equal inputs"),
        ("*[7] * 64, n", "But its further scalars could not be compared"),
    ],
)
def test_an_argument_that_is_left_out_is_not_called_equal(compare, given, words):
    text = f'launch("shade", {given}, Buffer(bytes(64)), body=fill(n))'
    made = compare(text, env=machine.driver_with_records(standin=True))
    assert made.verdicts == ["differs"] and words in made.last_line


def test_variables_that_cannot_be_listed_are_not_called_equal(compare):
    made = compare('launch("shade", Buffer(bytes(64)), body=fill(n), gain=bytes([n] * 4))')
    assert "with what seem to be equal inputs" in made.last_line
    assert made.last_line.endswith("But its module's variables could not be compared")


def test_each_kind_of_texture_is_kept_and_compared(run_program, tmp_path):
    """The kernel has no image that it may write, so its input decides."""
    kinds = {
        "in element 6": {"format": "int16", "size": (7,)},
        "in element 8": {"format": "float32x2", "size": (9,), "resource": "linear"},
        "in column 4 and row 2": {"format": "float16", "size": (5, 3), "resource": "pitch2d"},
        "in column 7 and row 3": {"levels": 3},
        "in column 4 and row 2 and slice 1": {"format": "uint32", "size": (5, 3, 2)},
        "in element 6 and layer 2": {"size": (7,), "layers": 3},
        "in column 3 and row 3 and face 5": {"size": (4, 4), "cube": True},
        "in column 3 and row 3 and image 11": {"size": (4, 4), "cube": True, "layers": 2},
    }
    textures = [*(Texture(**each) for each in kinds.values()), Texture("bc1_unorm", (8, 8))]

    def run(name, *options):
        scene = write_scene(tmp_path / "scene", textures)
        program = machine.program("each_texture")
        return tracing.trace(run_program, tmp_path / name, *options, program, scene)

    run("good")
    for each in textures[:-1]:
        each.data[0].reshape(-1).view(np.uint8)[-1] ^= 1
    made = run("bad", "--against", "good")
    assert made.printed == "OK\n" and made.verdicts == ["inputs"] * len(kinds) + ["unsure"]
    for launch, texture, place in zip(made.launches, textures, kinds):
        np.testing.assert_array_equal(
            made.load(launch["images"][0]), texture.expected(), strict=True
        )
        assert f"arg0 differs in 1 texel, {place}, by" in launch["against"]["message"]
    made.check_files()
