"""What TEXTURE may be, checked against the handles that the program was given."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import machine
from support.scene import Texture

# Expressions do not depend on the driver.
pytestmark = pytest.mark.standin

TEXTURES = [
    *(Texture("float32", seed=seed, surface=seed == 0) for seed in range(6)),
    Texture("float32", (8, 8), levels=2),
    Texture("float32", (32,), resource="linear"),
]
HELPERS = """
    from texdump.debugger import expressions

    calls = []
    gdb.events.inferior_call.connect(calls.append)

    def plain(found):
        if isinstance(found, expressions.Resolved):
            return found._replace(references=[each[:5] for each in found.references])
        return found[:5]

    def attempt(function, *arguments):
        try:
            return plain(function(*arguments))
        except gdb.GdbError as error:
            return str(error)
"""
#: Each text's kind, and the entry of the scene that it names.
SINGLE = {
    "h->texture": ("texture", 0),
    "alias": ("texture", 0),
    "copy": ("texture", 2),
    "h->surface": ("surface", 0),
    "h->array": ("array", 1),
    "(CUarray) h->erased": ("array", 1),
    "reinterpret_cast<CUarray>(h->erased)": ("array", 1),
    "h->mipmap": ("mipmapped", 6),
    "h->memory": ("pointer", 7),
    "h->plain": ("handle", 1),
    "h->row[h->one + 1]": ("texture", 2),
    "h->grid[1][h->one]": ("texture", 3),
    "*(h->heap + 5)": ("texture", 5),
    "h->vector[2]": ("handle", 4),
    "h->vector[h->vector.size() - 1]": ("handle", 4),
    "h->vector.at(0)": ("handle", 3),
    "h->vector.front()": ("handle", 3),
    "h->vector.back()": ("handle", 4),
    "h->vector.data()[2]": ("handle", 4),
    "h->nested[1][h->layers[0].id]": ("handle", 2),
    "h->arrays[1]": ("array", 2),
    "h->layers[1].colour": ("texture", 5),
    "h->fixed[1]": ("handle", 5),
    "h->unique": ("handle", 3),
    "*h->unique": ("handle", 3),
    "*h->unique.get()": ("handle", 3),
    "h->uniques[1]": ("handle", 5),
    "h->maybe": ("handle", 2),
    "h->custom->colour": ("texture", 5),
    "(*h->world).maps[1]": ("handle", 2),
    "h->world->raw": ("handle", 0),
    "h->ring->next->next->next->texture": ("texture", 1),
    "world.material->inherited": ("texture", 4),
    "h->one ? h->fixed[0] : h->empty[0]": ("handle", 4),
}
SEVERAL = {
    "h->row": [0, 1, 2],
    "h->grid": [0, 1, 2, 3],
    "h->heap[1]@3": [1, 2, 3],
    "*h->heap@h->one": [0],
    "h->uniques[0]@2": [4, 5],
    "h->vector": [3, 4],
    "h->nested": [0, 1, 2],
    "h->layers": [2, 5],
    "&h->layers[0]": [2],
    "h->fixed": [4, 5],
    "h->custom": [5],
    "h->ring": [0, 1],
    "world.material": [4, 5],
}
PRINTED = {"h->list": [5, 0], "h->numbered": [1, 2], "h->named": [3, 4]}
REFUSED = {
    "h->one = 2": "would change the program",
    "h->row[h->one++]": "without '++'",
    "--h->one": "without '--'",
    "h->one <<= 1": "without '<<='",
    "pick(h->table)": "needs a call",
    "h->table[0]": "needs a call",
    "h->row[pick(h->table)]": "needs a call",
    '*"text"': "needs a call",
    "{1, 2}": "not in the program's memory",
    "&$literal": "needs a call",
    "*$literal": "needs a call",
    "$literal": "not in the program's memory",
    "h->vector[3]": "has 3 elements",
    "h->vector[-1]": "has 3 elements",
    "h->row[3]": "has 3 elements",
    "h->vector[0.5]": "must be an integer",
    "h->vector[1]": "is 0",
    "0": "names no texture",
    "-1": "names no texture",
    "h->negative": "is -2",
    "18446744073709551616": "64 bits",
    "1.5": "holds no texture",
    "h->empty": "holds no texture",
    "h->nothing": "null",
    "world.absent->inherited": "world.absent is empty",
    "h->heap": "h->heap[0]@COUNT",
    "h->huge": "more than 50000",
    "h->heap[0]@1000000000": "more than 50000",
    "missing": 'No symbol "missing"',
    "h->missing": "no member",
    "h->row[": "cannot evaluate",
    "*(CUtexObject *) 8": "Cannot access memory",
    "(" * 1000 + "1" + ")" * 1000: "nested too deeply",
    "1+" * 3000 + "1": "4096 characters",
    "h->one\nshell touch injected": "cannot evaluate",
}
_ARRAYS = {"surface": "surfaces", "array": "arrays", "mipmapped": "mipmaps", "pointer": "pointers"}


def start(debugger, program="holders", printers=False):
    debugger.launch()
    debugger.run("set auto-load python-scripts off")
    debugger.scene(TEXTURES, program=program)
    if printers:
        debugger.python(f"""
            import sys
            sys.path.insert(0, {printers_folder()!r})
            from libstdcxx.v6 import register_libstdcxx_printers
            register_libstdcxx_printers(None)
        """)
    debugger.python(HELPERS)


def finish(debugger):
    assert debugger.eval("len(calls)") == 0
    debugger.finish()


def printers_folder():
    installed = subprocess.check_output(["c++", "-print-search-dirs"], text=True).split()[1]
    found = sorted(Path(installed).resolve().parents[3].glob("share/gcc*/python/libstdcxx"))
    if not found:
        pytest.skip("libstdc++'s pretty-printers are not installed")
    return str(found[0].parent)


def resolve(debugger, text, kind=None):
    return debugger.eval(f"attempt(expressions.references, {text!r}, {kind!r})")


def given(debugger, entry, kind="texture"):
    return debugger.value(f"scene.{_ARRAYS.get(kind, 'textures')}[{entry}]")


def check_single(debugger, text, kind, entry, override=None):
    found = resolve(debugger, text, override)
    assert not isinstance(found, str), found
    (reference,), many, notes = found
    assert (reference[:2], many, notes) == ([kind, given(debugger, entry, kind)], False, []), text


def check_several(debugger, text, entries):
    found = resolve(debugger, text)
    assert not isinstance(found, str), found
    references, many, _ = found
    assert many
    assert [each[1] for each in references] == [given(debugger, entry) for entry in entries], text


def check_world(debugger):
    references, _, notes = resolve(debugger, "h->world")
    assert [(kind, value, name) for kind, value, name, *_ in references] == [
        ("texture", given(debugger, 0), "h->world->layer.colour"),
        ("handle", given(debugger, 1), "h->world->maps[0]"),
        ("handle", given(debugger, 2), "h->world->maps[1]"),
        ("surface", given(debugger, 0, "surface"), "h->world->target"),
        ("array", given(debugger, 3, "array"), "h->world->storage"),
        ("texture", given(debugger, 4), "h->world->material->inherited"),
        ("texture", given(debugger, 5), "h->world->material->hidden"),
    ]
    assert notes == ["skipped h->world->absent: null"]
    for _, value, name, *_ in references:
        assert resolve(debugger, name)[0][0][1] == value, f"{name} can be typed back"
    assert [each[2] for each in resolve(debugger, "world", "array")[0]] == ["world.storage"]
    assert len(resolve(debugger, "&world", "texture")[0]) == 5


@pytest.mark.parametrize("printers", [False, True], ids=["layout", "printers"])
@pytest.mark.parametrize("program", ["holders", "holders_o2"])
def test_every_kind_of_holder(debugger, program, printers):
    start(debugger, program, printers)
    debugger.run("print 42\nset $literal = {{1, 2}, {3, 4}}")
    for text, (kind, entry) in SINGLE.items():
        check_single(debugger, text, kind, entry)
    for text, entries in SEVERAL.items():
        check_several(debugger, text, entries)
    # Those of GCC 13 cannot find their node types under cuda-gdb 13.0, for `print` either.
    printers_work = printers and not any(
        "Python Exception" in debugger.type(f"output {text}") for text in PRINTED
    )
    for text, entries in PRINTED.items():
        if printers_work:
            check_several(debugger, text, entries)
        elif not printers:
            assert "no pretty-printer" in resolve(debugger, text)
    if printers_work:
        check_single(debugger, "h->numbered[20]", "handle", 2)
        check_single(debugger, 'h->named["normal"]', "handle", 4)
        assert "no element [30]" in resolve(debugger, "h->numbered[30]")
    check_world(debugger)
    assert [each[2] for each in resolve(debugger, "h->heap[1]@2")[0]] == [
        "h->heap[1]",
        "h->heap[2]",
    ]
    assert resolve(debugger, "h->texref")[0][0][0] == "texref"
    check_single(debugger, "h->erased", "array", 1, override="array")

    for text, reason in REFUSED.items():
        error = resolve(debugger, text)
        assert isinstance(error, str) and reason in error and "\n" not in error, (text[:50], error)
    if program == "holders_o2":
        debugger.run("up")
        assert "unused is optimised out" in resolve(debugger, "unused")
    assert not (debugger.directory / "injected").exists()
    assert debugger.eval("gdb.parameter('may-call-functions')") is True
    assert debugger.run("print $") == "$2 = 42\n"
    finish(debugger)


def test_numbers_follow_gdbs_own_rules(debugger):
    start(debugger)
    for text in (
        "7 / 2 + 7 % 4 * -h->one",
        "(float) h->one / 4 + 0.5f",
        "1e-3 + .5 - 1.5e+1",
        "(unsigned char) -1",
        "(h->one) - 3",
        "(long) -h->one * 2",
        "1 << 4 | 3 & ~1 ^ 8",
        "1 < 2 == 3 >= 4",
        "0 && *(int *) 0 || !0",
        "h->one ? 0 ? 1 : 2 : 3",
        "sizeof h->row / sizeof(CUtexObject) + sizeof(h->one)",
        "&h->row[2] - h->row",
        "'=' + 010 + 0x10",
        "World::shared + ::calls",
        "{int} &h->one",
        '$_strlen("a=b")',
    ):
        ours = f"str(expressions.evaluate({text!r}))"
        assert debugger.eval(ours) == debugger.eval(f"str(gdb.parse_and_eval({text!r}))"), text

    debugger.run("macro define NEXT (h->one++)\nmacro define PICK pick(h->table)")
    assert "would change the program" in resolve(debugger, "NEXT")
    assert "needs a call" in resolve(debugger, "PICK")
    debugger.run("set may-call-functions off")
    assert "needs a call" in resolve(debugger, "pick(h->table)")
    assert debugger.eval("gdb.parameter('may-call-functions')") is False
    finish(debugger)


def test_data_to_compare_with(debugger):
    start(debugger)
    samples = debugger.value("h->samples._M_impl._M_start")
    for text, address, size in (
        ("h->texels", debugger.value("&h->texels"), 4 * 8 * 4),
        ("h->texels[1]", debugger.value("&h->texels[1]"), 8 * 4),
        ("h->samples", samples, 400000),
        ("h->samples[0]@50000", samples, 200000),
        ("h->samples.data() + 1", samples + 4, None),
        ("h->memory", given(debugger, 7, "pointer"), None),
        (hex(samples), samples, None),
    ):
        kind, value, _, _, found = debugger.eval(f"attempt(expressions.data_reference, {text!r})")
        assert (kind, value, found) == ("pointer", address, size), text
    alias = debugger.eval("attempt(expressions.data_reference, 'alias')")
    assert alias[:2] == ["texture", given(debugger, 0)]
    for text, reason in (
        ("h->empty", "is empty"),
        ("h->nested", "side by side"),
        ("world", "several textures"),
        ("{1, 2}", "not in the program's memory"),
    ):
        assert reason in debugger.eval(f"attempt(expressions.data_reference, {text!r})")
    finish(debugger)


def test_a_programs_own_pretty_printer(debugger):
    start(debugger)
    debugger.python("""
        class TablePrinter:
            def __init__(self, table):
                self.table = table

            def children(self):
                for i in range(int(self.table["length"])):
                    yield f"[{i}]", self.table["first"][i]

        gdb.pretty_printers.append(lambda v: TablePrinter(v) if v.type.name == "Table" else None)
    """)
    check_several(debugger, "h->table", [0, 1])
    check_single(debugger, "h->table[1]", "texture", 1)
    debugger.python("TablePrinter.children = lambda self: None.missing")
    assert "pretty-printer for Table failed" in debugger.fails("texinfo h->table")
    finish(debugger)


def test_dumps_and_names_what_it_finds(debugger, tmp_path):
    start(debugger)
    names = debugger.eval("expressions.variables_by_handle()")
    assert {"alias", "world.layer.colour", "h->texture"} <= set(names[str(given(debugger, 0))])
    assert {"copy", "world.maps[1]"} <= set(names[str(given(debugger, 2))])
    assert not any(re.search(r"frame|raw|counts", name) for each in names.values() for name in each)

    assert "skipped h->vector[1]: zero" in debugger.run("texdump h->vector v.npy")
    debugger.run("texdump world.material {name}.npy")
    debugger.run("texdump h->memory linear.npy --as float32 --size h->layers[1].id * 16")
    for name, entry in (("v_0", 3), ("v_2", 4), ("world.material.hidden", 5), ("linear", 7)):
        found = np.load(tmp_path / f"{name}.npy").ravel()
        np.testing.assert_array_equal(found, TEXTURES[entry].expected().ravel())
    assert not (tmp_path / "v_1.npy").exists()
    finish(debugger)


def test_a_number_needs_no_symbols(debugger, tmp_path):
    stripped = tmp_path / "stripped"
    subprocess.run(["strip", "-g", "-o", stripped, machine.program("scene")], check=True)
    debugger.scene(TEXTURES[1:2], program=stripped)
    for language in ("auto", "c", "fortran", "rust", "ada", "pascal", "asm"):
        debugger.run(f"set language {language}\ntexdump 1 {language}.npy --region 0,0,8,0x4")
        np.testing.assert_array_equal(np.load(tmp_path / f"{language}.npy"), TEXTURES[1].expected())
    debugger.run("set language auto")
    assert "No symbol" in debugger.fails("texdump tex out.npy")
    debugger.finish()
