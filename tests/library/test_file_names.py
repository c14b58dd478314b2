"""FILE's placeholders and automatic suffixes."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from texdump.errors import Error
from texdump.language.filenames import Pattern, reduce_name

seeded = settings(derandomize=True, database=None, deadline=None)


def fields(name="tex", handle=7, i=0):
    return {"name": name, "handle": handle, "i": i, "level": 2, "hit": 3, "pid": 99, "rank": 1}


PAIR = [fields("a", 7, 0), fields("b", 8, 1)]


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("{name}_{handle}_{i}_{level}_{hit}_{pid}_{rank}.png", "tex_7_0_2_3_99_1.png"),
        ("{hit:04}/{handle:#x}{name:_>5}{name:.1}.png", "0003/0x7__text.png"),
        ("{{name}}.png", "{name}.png"),
        ("~/a.png", "/home/someone/a.png"),
    ],
)
def test_placeholders(text, path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/someone")
    assert Pattern(text).path(fields()) == path


@pytest.mark.parametrize(
    "text",
    ["{}", "{0}", "{frame}", "{name.__class__}", "{name[0]}", "{name!r}", "{", "a}", "\0"]
    + ["{i:{pid}}", "{i:c}", "{i:/>3}", "{hit:9999999999}", "{name:d}", "{i:s}"],
)
def test_anything_else_is_refused(text):
    with pytest.raises(Error):
        Pattern(text + ".png")


@pytest.mark.parametrize(
    ("text", "many", "hits", "levels", "completed"),
    [
        ("a.png", None, False, False, "a.png"),
        ("a.png", PAIR[:1], False, False, "a_{i}.png"),
        ("v1.2/a.b.NPY", PAIR, True, True, "v1.2/a.b_{i}_{hit:04}_{level}.NPY"),
        ("{level}/{hit}/{i}.npy", PAIR, True, True, "{level}/{hit}/{i}.npy"),
        ("{name}.png", PAIR, False, False, "{name}.png"),
        ("{handle}.png", PAIR, False, False, "{handle}.png"),
        ("{pid}.png", PAIR, False, False, "{pid}_{i}.png"),
        ("{handle}.png", [fields(i=0), fields(i=1)], False, False, "{handle}_{i}.png"),
        ("{i}/../a.png", PAIR, False, False, "{i}/../a_{i}.png"),
    ],
)
def test_suffixes(text, many, hits, levels, completed):
    assert Pattern(text).completed(many, hits, levels).text == completed


@pytest.mark.parametrize(
    ("name", "reduced"),
    [("this->maps[2]", "this.maps_2"), ("*p", "p"), ("../../x", "_.._x"), ("$", "texture")],
)
def test_names(name, reduced):
    assert reduce_name(name) == reduced


@seeded
@given(st.text())
def test_a_name_is_one_plain_file_name(name):
    assert re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}", reduce_name(name))


@seeded
@given(
    st.lists(st.sampled_from(["{name}", "{name:.1}", "{handle}", "{i}", "{hit}", "_", "1", "/"])),
    st.lists(st.tuples(st.text("ab1[]", max_size=3), st.integers(1, 12)), max_size=14),
)
def test_two_textures_never_share_a_file(pieces, textures):
    many = [fields(reduce_name(name), handle, i) for i, (name, handle) in enumerate(textures)]
    pattern = Pattern("".join(pieces) + ".png").completed(many, hits=False, levels=False)
    assert len({pattern.path(each) for each in many}) == len(many)
