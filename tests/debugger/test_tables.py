"""What a launch can reach through tables and variables, its scalars, and its arguments' names."""

import subprocess

import numpy as np
import pytest
from support import machine, shuffled, tables
from support.scene import Texture
from support.tables import buffer, numbers, surface, texture

pytestmark = pytest.mark.only("gdb")

#: The first texture is a bystander, and the last has been destroyed.
SCENE = [
    *(Texture("float32", (5 + i, 3)) for i in range(5)),
    Texture("uint8x4", (5, 3), texture=False, surface=True),
    Texture("float32", (12,), resource="linear", texture=False),
    Texture(freed=True),
    Texture(destroyed=True),
]
SURFACE, WEIGHTS, FREED, STALE = 5, 6, 7, 8
MANY = [Texture("uint8", (4, 2)) for _ in range(300)]
NULL = bytes(8)
COLOUR = numbers("f4", 0.5, 0.25, 1, 0.125)
PICTURE = np.random.default_rng(1).random(600, "f4").tobytes()


def material(albedo, normal=NULL):
    return COLOUR + albedo + normal


def stop_at_launch(debugger, arguments, buffers=(), variables=None, scene=SCENE, **options):
    """Only a stand-in that keeps records tells of variables."""
    folder, env = debugger.directory, {}
    subprocess.check_call(["strip", "-o", folder / "app", machine.program("tables")])
    if variables and not debugger.on_gpu:
        env = shuffled.Machine(folder / "machine").env
        debugger.launch(env)
    words = tables.write(folder, scene, arguments, buffers, variables, **options)
    debugger.start(folder / "app", *words, at="cuLaunchKernel", env=env)


def listed(debugger, *keys):
    found = debugger.json("texinfo --args --json")
    return [[each[key] for key in keys] if keys[1:] else each[keys[0]] for each in found]


def assert_dumped(debugger, expected):
    """Returns the command's output. `expected` has the scene's index for each file's name."""
    output = debugger.run("texdump --args out/{name}.npy")
    for name, index in expected.items():
        found = np.load(debugger.directory / "out" / f"{name}.npy")
        np.testing.assert_array_equal(found, SCENE[index].expected(), name)
    return output


def scalars(debugger):
    debugger.python("""
        from texdump.debugger.kernel import arguments, launch, scalars
        from texdump.debugger.session import any_session
        with any_session() as session:
            given = launch.current(session)
            uses = arguments.references(session, given).references
            found = scalars.scalars(given, uses, 64).numbers
    """)
    return debugger.eval("[[each['name'], each['type'], each['value']] for each in found]")


def test_a_material_table_behind_a_struct(debugger, tmp_path):
    materials = [
        material(texture(1), texture(2)),
        material(texture(STALE), texture(FREED)),
        material(texture(3), texture(2)),
        material(texture(4), surface(SURFACE)),
    ]
    world = COLOUR + buffer(2) + buffer(3)
    stop_at_launch(
        debugger,
        [COLOUR[:8] + buffer(0), buffer(1), texture(4)],
        [world, PICTURE, b"".join(materials), PICTURE[:400]],
    )
    assert listed(debugger, "name", "argument", "offset", "basis", "may_write", "is_table") == [
        ["arg1", 1, 0, "guessed", True, False],
        ["arg2", 2, 0, "guessed", False, False],
        ["arg0+8.at24", None, 24, "guessed", True, False],
        ["arg0+8.at16.at16", None, 16, "guessed", False, False],
        ["arg0+8.at16.at24", None, 24, "guessed", False, False],
        ["arg0+8.at16.at80", None, 80, "guessed", False, False],
        ["arg0+8.at16.at120", None, 120, "guessed", True, False],
        ["arg0+8", 0, 8, "guessed", True, True],
        ["arg0+8.at16", None, 16, "guessed", True, True],
    ]
    names = {f"arg0_8.at16.at{at}": i for at, i in ((16, 1), (24, 2), (80, 3), (120, SURFACE))}
    assert "may reach more" not in assert_dumped(debugger, names)
    assert np.load(tmp_path / "out/arg0_8.at24.npy").tobytes() == PICTURE[:400]
    debugger.finish()


def _sparse(type_, values, seed):
    random = np.random.default_rng(seed)
    return (random.choice(values, (48, 64)) * (random.random((48, 64)) < 0.2)).astype(type_)


def _disc(type_, value):
    y, x = np.mgrid[:64, :64]
    return (((x - 32) ** 2 + (y - 20) ** 2 < 600) * value).astype(type_)


def _dark_picture(width):
    """Where it turns black, a byte of noise has seven zeros after it."""
    noise = np.random.default_rng(width).normal(0, 2, (60, width))
    return np.clip(120 * np.sin(np.arange(width) / 9) + noise, 0, 255).astype("u1")


def test_small_integers_are_no_handles(debugger, tmp_path):
    random = np.random.default_rng(2)
    quad = np.array([0, 1, 2, 2, 3, 0])
    types = ("u1", "u2", "i4", "i8")
    images = [
        *(np.arange(first, 900, dtype=t) for t in types[1:] for first in (0, 1)),
        *(random.integers(1 - zero, 6, 3000).astype(t) for t in types for zero in (0, 1)),
        *(_sparse(t, [1, 2, 3, 4], seed) for t in types for seed in range(4)),
        *(_disc(t, value) for t in types for value in (1, 3)),
        *((quad + 4 * np.arange(n)[:, None]).astype(t) for t in types[2:] for n in (1, 2, 50)),
        *(random.permutation(500).astype(t) for t in types[2:]),
        *(np.eye(1, 500, dtype=t) for t in types),
        np.ones(500, "i8"),
        *(_dark_picture(width) for width in (68, 80, 84, 100)),
        np.dstack(np.mgrid[:30, :40][::-1]).astype("i4"),
        np.array([1, 0, -1, 0], "i4"),
    ]
    arguments = b"".join(map(buffer, range(len(images))))
    stop_at_launch(debugger, [arguments], [each.tobytes() for each in images], scene=SCENE[:6])
    names = [f"arg0+{8 * i}" if i else "arg0" for i in range(len(images))]
    assert listed(debugger, "name", "is_table") == [[name, False] for name in names]
    debugger.run("texdump --args {i}.npy")
    assert np.load(tmp_path / "7.npy").tobytes() == images[7].tobytes()
    debugger.finish()


def _in_pool(table, neighbour):
    return (table + bytes(-len(table) % 256) + neighbour * 400)[: 1 << 20]


HANDLES = [texture(i) for i in range(1, 5)]
MATERIALS = b"".join(map(material, HANDLES))
COUNTS = [numbers("i8", count) for count in (1, 700, 90, 80)]
FORMS = {
    "handles alone": (b"".join(HANDLES), [0, 8, 16, 24]),
    "one handle": (HANDLES[0], [0]),
    "with sizes": (b"".join(each + numbers("i4", 64, 48) for each in HANDLES), [0, 16, 32, 48]),
    "one struct": (COLOUR + HANDLES[0] + COLOUR + HANDLES[1], [16, 40]),
    "one texture for all": (material(HANDLES[0]) * 90, [16]),
    "a pool of pictures": (_in_pool(MATERIALS, PICTURE), [16, 48, 80, 112]),
    "a pool of indices": (_in_pool(MATERIALS, numbers("i8", *range(1, 600))), [16, 48, 80, 112]),
    "an empty pool": (_in_pool(material(HANDLES[0]), bytes(999)), [16]),
    "a column of counts": (b"".join(map(material, HANDLES, COUNTS)), [16, 48, 80, 112]),
    "a late handle": (material(HANDLES[0]) * 900 + material(HANDLES[1]), [16, 28816]),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_table(debugger, form):
    table, offsets = FORMS[form]
    stop_at_launch(debugger, [buffer(0)], [table])
    assert listed(debugger, "name") == [*(f"arg0.at{at}" for at in offsets), "arg0"]
    expected = {f"arg0.at{at}": index for index, at in enumerate(offsets, 1)}
    assert "may reach more" not in assert_dumped(debugger, expected)
    debugger.finish()


def test_tables_in_one_pool_end_where_the_next_starts(debugger):
    world = (buffer(0, 256) + buffer(0)).ljust(256, b"\0")
    stop_at_launch(debugger, [buffer(0)], [_in_pool(world + MATERIALS[:64], PICTURE)])
    assert listed(debugger, "name") == ["arg0.at0.at16", "arg0.at0.at48", "arg0", "arg0.at0"]
    debugger.finish()


CHAIN = [*map(buffer, range(1, 5)), texture(1)]
LONG = material(texture(1)) * 2048 + material(texture(2))
BOUNDS = {
    "followed only 3 deep": (CHAIN, SCENE, 4),
    "first 64 KiB": ([LONG], SCENE, 2),
    "only 64 buffers": ([b"".join(map(buffer, range(1, 71))), *[PICTURE] * 70], SCENE, 71),
    "at most 256 uses": ([b"".join(map(texture, range(300)))], MANY, 257),
}


@pytest.mark.parametrize("note", BOUNDS)
def test_a_bound_is_named(debugger, note):
    buffers, scene, count = BOUNDS[note]
    stop_at_launch(debugger, [buffer(0)], buffers, scene=scene)
    assert len(listed(debugger, "name")) == count
    output = debugger.run("texinfo --args")
    assert note in output and output.count("may reach more") == 1
    debugger.finish()


@pytest.mark.parametrize("way", ["module", "library"])
def test_the_variables_of_the_kernels_own_module(debugger, way):
    variables = {
        "lens": texture(1),
        "_ZN6render5frameE": COLOUR + texture(2) + buffer(0),
        "stale": texture(STALE) + texture(FREED),
        "stencil": numbers("i4", 1, 0, -1, 0),
        "offsets": numbers("i8", *range(64)),
        "again": texture(1),
    }
    stop_at_launch(debugger, [COLOUR], [MATERIALS], variables, way=way)
    found = listed(debugger, "name", "argument", "certain")
    names = ["render::frame+16", "render::frame+24.at80", "render::frame+24.at112"]
    assert {name for name, *_ in found} - {"lens", "again"} == {*names, "render::frame+24"}
    assert len(found) == 5 and all(rest == [None, False] for _, *rest in found)
    output = assert_dumped(debugger, {"render_frame_16": 2, "render_frame_24.at112": 4})
    assert "searched" not in output
    debugger.run("texdump render::frame+16 named.npy")
    np.testing.assert_array_equal(np.load(debugger.directory / "named.npy"), SCENE[2].expected())
    debugger.finish()


@pytest.mark.standin
def test_with_no_call_the_records_serve_and_two_modules_are_not_confused(debugger):
    stop_at_launch(debugger, [buffer(0)], [MATERIALS], {"lens": texture(0)})
    debugger.python("""
        from texdump.debugger.kernel import arguments, launch
        from texdump.debugger.session import any_session
        with any_session() as session:
            given = launch.current(session)
        gdb.execute("set texdump read debugger")
        with any_session() as session:
            found, _, notes = arguments.references(session, given)
    """)
    assert debugger.eval("[each.name for each in found]") == ["arg0"]
    variables, buffers = debugger.eval("notes")
    assert "several modules have a kernel of this name" in variables and "no call" in buffers
    debugger.finish()


@pytest.mark.standin
def test_inside_a_kernel_its_symbol_finds_the_module(debugger):
    """The stand-in runs no kernel, so this gives the launch as cuda-gdb would: with no handle."""
    stop_at_launch(debugger, [COLOUR], [], {"lens": texture(1)}, way="alone")
    debugger.python("""
        from unittest import mock
        from texdump.debugger.kernel import arguments, launch
        from texdump.debugger.session import any_session
        with any_session() as session:
            given = launch.current(session)._replace(function=0)
            with mock.patch.object(arguments.cuda_gdb, "on_device", lambda: True):
                found, _, notes = arguments.references(session, given)
    """)
    assert debugger.eval("[[each.name for each in found], notes]") == [["lens"], []]
    debugger.finish()


@pytest.mark.standin
def test_variables_that_cannot_be_searched_are_a_note(debugger):
    stop_at_launch(debugger, [texture(1)])
    assert "__constant__ variables were searched" in assert_dumped(debugger, {"arg0": 1})
    debugger.finish()


def test_debug_information_names_and_types_them(debugger, tmp_path):
    debugger.scene(SCENE, program="typed_tables", at="cuLaunchKernel")
    assert listed(debugger, "name", "basis", "may_write") == [
        ["world.vertices", "typed", True],
        ["target", "typed", True],
        ["world.materials[0].albedo", "typed", False],
        ["world.materials[2].albedo", "typed", False],
        ["world.materials[2].weights", "typed", False],
        ["pooled[0].albedo", "typed", False],
        ["pooled[1].albedo", "guessed", False],
        ["world.materials", "typed", False],
        ["pooled", "typed", True],
    ]
    expected = {"world.materials_2_.albedo": 2, "world.materials_2_.weights": WEIGHTS}
    output = assert_dumped(debugger, {**expected, "pooled_1_.albedo": 4})
    assert "skipped world.materials[1].albedo: not a live texture" in output
    assert "skipped world.materials[4].albedo: its memory has been freed" in output
    assert scalars(debugger) == [
        ["world.is_lit", "bool", 1],
        ["world.tint.red", "float32", 0.1],
        ["world.tint.green", "float32", 2],
        ["world.sizes[0]", "int16", 600],
        ["world.sizes[1]", "int16", -4],
        ["frame", "int32", 2],
        ["gain", "float64", 0.25],
    ]
    for text, index in (("world.materials[2].albedo", 2), ("target", SURFACE), ("arg2", SURFACE)):
        debugger.run(f"texdump {text} named.npy")
        np.testing.assert_array_equal(np.load(tmp_path / "named.npy"), SCENE[index].expected())
    assert debugger.run("texdump world.materials[2] {name}.npy").count(".npy") == 2
    debugger.finish()


@pytest.mark.parametrize("names", ["live dead unset frame", "arg0 arg1 arg2 arg3"])
def test_the_source_file_gives_names_and_nothing_else(debugger, names):
    live, dead, unset, frame = names.split()
    if live == "arg0":
        debugger.launch().run(f"set substitute-path {machine.ROOT} /nowhere")
    debugger.scene([SCENE[1], SCENE[STALE]], program="stub_parameters", at="cuLaunchKernel")
    assert listed(debugger, "name", "basis", "certain") == [[live, "guessed", False]]
    output = assert_dumped(debugger, {live: 1})
    assert f"skipped {dead}, {frame}: a number, or a handle that is not live" in output
    assert f"skipped {unset}: zero" in output
    assert f"cannot read {dead}: a number, or a handle" in debugger.fails(f"texdump {dead} a.npy")
    assert [name for name, _, _ in scalars(debugger)] == [dead, unset, frame]
    debugger.finish()


def test_scalars_by_the_symbol(debugger):
    arguments = [
        *(buffer(0), numbers("u8", 0x7F12_3456_7000), texture(1), numbers("u8", 1 << 60)),
        *(numbers("i4", -3), numbers("f4", np.nan), numbers("f4", 0.3, -np.inf), numbers("u8", 2)),
    ]
    stop_at_launch(debugger, arguments, [PICTURE], kernel="_Z4blurPfS_yyif6float2m")
    assert scalars(debugger) == [
        ["arg3", "uint64", hex(1 << 60)],
        ["arg4", "int32", -3],
        ["arg5", "float32", "nan"],
        ["arg6.x", "float32", 0.3],
        ["arg6.y", "float32", "-inf"],
        ["arg7", "uint64", 2],
    ]
    debugger.finish()


def test_scalars_with_no_types(debugger):
    on_the_host = numbers("u8", 0x7FFD_1234_5678)
    arguments = [
        *(numbers("i4", -600), numbers("f4", 1.5), numbers("f8", 0.1), numbers("i8", 4000)),
        *(numbers("i4", 600, 400), on_the_host, numbers("i1", 1)),
        buffer(0) + numbers("i4", 30) + numbers("f4", 0.5) + texture(1) + on_the_host,
        numbers("f4", *range(1, 200)),
    ]
    stop_at_launch(debugger, arguments, [PICTURE])
    found = scalars(debugger)
    assert [(name, value) for name, _, value in found[:10]] == [
        *(("arg0", -600), ("arg1", 1.5), ("arg2", 0.1), ("arg3", 4000), ("arg4", 600)),
        *(("arg4+4", 400), ("arg6", 1), ("arg7+8", 30), ("arg7+12", 0.5), ("arg8", 1)),
    ]
    assert len(found) == 64 and {type_ for _, type_, _ in found} == {None}
    debugger.finish()


@pytest.fixture
def shell(run_program, tmp_path):
    def run(*options, kernel="shade"):
        arguments = [COLOUR + texture(0) + buffer(0), numbers("i8", 4000), buffer(1)]
        words = tables.write(tmp_path, SCENE, arguments, [MATERIALS, PICTURE], kernel=kernel)
        program = ("--debugger", "gdb", "--", machine.program("tables"), *words)
        result = run_program(machine.BUILD / "texdump", *options, *program)
        assert result.stdout.endswith("OK\n"), result.stderr
        return result

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [("arg0+16", SCENE[0].stored()), ("arg0+24.at48", SCENE[2].stored()), ("arg2", PICTURE)],
    ids=["member", "in a table", "buffer"],
)
def test_an_arguments_name_is_a_texture(shell, tmp_path, name, expected):
    result = shell("--kernel", "shade", "--texture", name, "--out", "a.npy")
    assert result.returncode == 0, result.stderr
    assert np.load(tmp_path / "a_0000.npy").tobytes() == expected


def test_an_argument_that_is_no_use_lists_those_that_are(shell):
    result = shell("--kernel", "shade", "--texture", "arg1", "--out", "a.npy")
    assert result.returncode == 1 and "called arg1; it has arg0+16, arg2, " in result.stderr


def test_a_variable_comes_before_an_argument(debugger, tmp_path):
    debugger.scene(SCENE, program="typed_tables", at="cuLaunchKernel")
    assert "No symbol" in debugger.fails("texdump missing a.npy")
    debugger.run("up\ntexdump pooled a.npy")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), SCENE[0].expected())
    debugger.finish()


@pytest.mark.parametrize("module", ["6cudapy8__main__", "8__main__", "6cudapy1f"])
def test_numbas_kernel_has_its_plain_name(shell, tmp_path, module):
    symbol = f"_ZN{module}6invertB2v1B4cw51E5ArrayIfLi2E1C7mutableEdd"
    result = shell("--kernel", "invert", "--args", "--out", "{kernel}/{name}.npy", kernel=symbol)
    assert result.returncode == 0, result.stderr
    folder = tmp_path / ("f.invert" if module.endswith("f") else "invert")
    assert np.load(folder / "arg2_0000.npy").tobytes() == PICTURE, "it is no double"
