"""The command-line grammar, with seeded property tests."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.host_texture import READ
from texdump.errors import Error
from texdump.language import grammar, request
from texdump.language.commands import COMMANDS
from texdump.language.completion import complete
from texdump.language.line import parse
from texdump.native import lib

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

atoms = st.sampled_from(
    ["x", "-1", "0.5f", "a->b", "'f.c'::v", "','", "'\\''", '" --all, ("', "$rax", "ns::k"]
)
expressions = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.tuples(inner, st.sampled_from([" + ", " - ", " == ", "*", " - -"]), inner).map("".join),
        st.builds("f({}, {})".format, inner, inner),
        st.builds("v[{} --level ]".format, inner),
        st.builds("{{{}, {}}}".format, inner, inner),
    ),
    max_leaves=6,
).filter(lambda text: " --1" not in text)
names = st.from_regex(r"[a-z][a-z-]{0,8}", fullmatch=True)
noise = st.lists(
    st.sampled_from([*"\"'\\()[]{},= \té", " --", "--all", " --level", " --json", "a", ".png", "1"])
).map("".join)


def parsed(line):
    name, _, rest = line.partition(" ")
    return parse(COMMANDS[name], rest)


@seeded
@given(expressions, st.lists(st.tuples(names, st.sampled_from([" ", "=", " \t "]), expressions)))
def test_options_come_back_as_they_were_typed(head, options):
    line = head + "".join(f" --{name}{joint}{value}" for name, joint, value in options)
    expected = [(name, value, joint == "=") for name, joint, value in options]
    assert grammar.split_options(line) == (head, expected)


@seeded
@given(st.lists(expressions, min_size=1), st.sampled_from([",", " , ", ", "]))
def test_lists_split_at_top_level_commas(items, comma):
    assert grammar.split_list(comma.join(items)) == items


@seeded
@given(expressions, st.one_of(st.text(min_size=1), noise.filter(bool)))
def test_any_quoted_file_name_survives(texture, file):
    found = parsed(f"texdump {texture} {grammar.quote(file)} --flip")
    assert (found.texture, found.file, found.options["flip"]) == (texture, file, "")


@seeded
@given(st.sampled_from(sorted(COMMANDS)), noise)
def test_any_line_parses_or_gets_one_line(name, line):
    try:
        assert set(parse(COMMANDS[name], line).options) <= {
            each.name for each in COMMANDS[name].options
        }
    except Error as error:
        assert len(str(error).splitlines()) == 1


@seeded
@given(st.sampled_from(sorted(COMMANDS)), noise)
def test_completions_extend_what_was_typed(name, line):
    found = complete(COMMANDS[name], line)
    if isinstance(found, str):
        assert found in ("expression", "location", "")
    else:
        assert line.endswith(found[0]) and all(each.startswith(found[0]) for each in found[1])


@pytest.mark.parametrize(
    ("line", "texture", "file"),
    [
        ("texdump maps[i + 1] out.png", "maps[i + 1]", "out.png"),
        ("texdump *p + 1   'my out.png'", "*p + 1", "my out.png"),
        (r"texdump t my\ out.png", "t", "my out.png"),
        ('texdump t ~/"a b"/c.png', "t", "~/a b/c.png"),
        ("texdump t a--b.png", "t", "a--b.png"),
        ("texdump t f_{hit:04}.png --zoom=2", "t", "f_{hit:04}.png"),
        ("texdump --all out.png --flip", None, "out.png"),
        ("texdump out.png --all", None, "out.png"),
        ("texinfo --json tex", "tex", ""),
        ("texinfo", None, ""),
        ("texinfo --all", None, ""),
        ("texdump --all", None, "{name}.png"),
        ("texwatch --args --kernel blur", None, "{name}.png"),
        ("texdump maps[i + 1] --out 'my out.png' --flip", "maps[i + 1]", "my out.png"),
        ("texdump frame.raw --out f.png", "frame.raw", "f.png"),
        ("texdump --all --out f.html", None, "f.html"),
        ("texdump maps[i -o ] -o 'my out.png' --flip", "maps[i -o ]", "my out.png"),
        ("texdump -o /tmp/f.png t", "t", "/tmp/f.png"),
        ("texdump t --level 1 -o ~/f.png", "t", "~/f.png"),
        ("texdump --all -o ../f.html", None, "../f.html"),
        ("texwatch t -o {hit}.png --break step", "t", "{hit}.png"),
        ("texdump p -o + 1 f.png", "p -o + 1", "f.png"),
        ("texdump p -o *2 f.png", "p -o *2", "f.png"),
        ("texdump p -o /2 f.png", "p -o /2", "f.png"),
        ("texdump p -offset f.png", "p -offset", "f.png"),
        ("texdump p -o --out f.png", "p -o", "f.png"),
        ("texdump p -o 1.png --size 4", "p", "1.png"),
    ],
)
def test_texture_and_file(line, texture, file):
    assert parsed(line)[:2] == (texture, file)


@pytest.mark.parametrize(
    ("texture", "reference"),
    [
        ("tex", "host"),
        ("maps[i + 1]", "ref.png"),
        ("tex", "'my ref.png'"),
        ("tex", "/data/ref.npy"),
        ("tex", "../ref.npy"),
        ("tex", "~/ref.npy"),
        ("*p + 1", "*q - 2"),
        ("p -1", "&host[0]"),
        ("a * b", "(float *)host"),
        ("c ? a : b", "d ? e : f"),
        ("(CUarray) a", "(float *) host"),
        ("(p + 1)", "host"),
    ],
)
def test_a_reference_may_follow_the_texture(texture, reference):
    found = parsed(f"texdiff {texture} {reference} -o d.png --json")
    assert found.texture == texture
    assert found.options == {"with": reference, "out": "d.png", "json": ""}
    assert parsed(f"texdiff {texture} --with x").texture == texture


@pytest.mark.parametrize(
    ("line", "texture", "at"),
    [
        ("texprint t 3,4", "t", "3,4"),
        ("texprint (CUarray) a (x - 1, y)", "(CUarray) a", "(x - 1, y)"),
        ("texprint (CUarray) a", "(CUarray) a", None),
        ("texprint a *b", "a *b", None),
        ("texfetch t u + 0.5f, v", "t", "u + 0.5f, v"),
        ("texfetch", None, None),
    ],
)
def test_a_place_may_follow_the_texture(line, texture, at):
    assert (parsed(line).texture, parsed(line).options.get("at")) == (texture, at)


def test_a_list_may_be_written_as_it_is_printed():
    assert READ.position("(77, 33)") == (77, 33)
    assert grammar.split_list("(a), (b)") == ["(a)", "(b)"]
    assert grammar.split_list("(float)(a)") == ["(float)(a)"]
    assert grammar.split_list("(f(a, b))") == ["(f(a, b))"]


@pytest.mark.parametrize(
    ("name", "same"),
    [("rgba8", "uint8x4"), ("RGB8", "uint8x3"), ("rg16f", "float16x2"), ("r32f", "float32")],
)
def test_a_format_may_have_its_name_in_graphics(name, same):
    found = request.of(parsed(f"texdump t f.png --as {name}"), READ).selection.format
    assert lib.td_format_name(found).decode() == same


@pytest.mark.parametrize("line", ["texdiff t ./re", "texdump t -o ./re"])
def test_a_file_is_completed_in_a_short_form(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "ref.png").touch()
    name, _, rest = line.partition(" ")
    assert complete(COMMANDS[name], rest) == ("./re", ["./ref.png"])


def test_a_minus_and_an_o_stay_in_a_value():
    assert parsed("texdump t f.png --level n -o --slice n -o +1").options == {
        "level": "n -o",
        "slice": "n -o +1",
    }


def test_parsing_evaluates_nothing():
    watch = parsed("texwatch t f.png --break a.cu:3 --if i == 3 --slice z=n / 2 --limit 5")
    assert [watch.options.get(name) for name in ("break", "if", "slice", "zoom")] == [
        "a.cu:3",
        "i == 3",
        "z=n / 2",
        None,
    ]
    assert watch.value("limit", READ.positive) == 5


def test_a_texture_alone_names_its_picture():
    assert parsed("texdump maps[i + 1] --level 2")[:2] == ("maps[i + 1]", "{name}.png")
    assert parsed("texdump scene.sky")[:2] == ("scene.sky", "{name}.png")


@pytest.mark.parametrize(("text", "size"), [("600x400", [600, 400]), ("6x4x2", [6, 4, 2])])
def test_a_size_may_be_written_as_it_is_printed(text, size):
    selection = request.of(parsed(f"texdump t f.png --size {text}"), READ).selection
    assert selection.size[: selection.size_axes] == size


def test_values():
    found = parsed(
        "texdump t f.png --range -1,1.5 --level all --face -y --slice x=3 --region 1,2,3,4 "
        "--fill none --channels BGR --context 18446744073709551615 --srgb"
    )
    (*_, part, route), look = request.of(found, READ), request.picture(found, READ)
    assert (look.low, look.high, part.all_levels, part.face) == (-1, 1.5, True, 3)
    assert (part.slice_axis, part.slice) == (lib.TD_AXIS_X, 3)
    assert (part.region_axes, part.corner[:2], part.extent[:2]) == (2, [1, 2], [3, 4])
    assert (look.fill, look.channels) == (lib.TD_FILL_NONE, b"bgr")
    assert (route.context, look.srgb, look.flip) == (2**64 - 1, True, False)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("texdump", "give TEXTURE and FILE"),
        ("texdump out.PNG", "give TEXTURE and FILE"),
        ("texdump t ''", "give TEXTURE and FILE"),
        ("texdump --all ''", "FILE is missing"),
        ("texdump t --out", "needs a value"),
        ("texinfo t --all", "not both"),
        ("texprint --help", "`help texprint`"),
        ("texdump t f.png --all", "not both"),
        ("texdump t it's.png", "closing ' is missing"),
        ("texdump v[1 f.png", "closing ] is missing"),
        ("texdump t f.png --levl 1", "did you mean --level?"),
        ("texprint t --zoom 2", "texprint has no option --zoom"),
        ("texdump t f.png --level", "needs a value"),
        ("texdump t f.png --flip yes", "takes no value"),
        ("texdump t f.png --flip=1", "takes no value"),
        ("texdump t f.png --zoom 1 --zoom 2", "given twice"),
        ("texdump t f.png --zoom 0", "--zoom 0: 0 is too small"),
        ("texdump t f.png --level -1", "too small"),
        ("texdump t f.png --level 4294967296", "too large"),
        ("texdump t f.png --level 1.5", "not a whole number"),
        ("texdump t f.png --face 6", "the most is 5"),
        ("texdump t f.png --region 1,2,3", "X,Y,W,H"),
        ("texdump t f.png --region 1,2,0,4", "empty"),
        ("texdump t f.png --region 1,,3,4", "a number is missing"),
        ("texdump t f.png --range 1,1", "less than"),
        ("texdump t f.png --range 0,1.0e999", "not a finite number"),
        ("texdump t f.png --range 101%", "from 0% to 100%"),
        ("texdump t f.png --range %", "a number is missing"),
        ("texdump t f.png --range most", "LO,HI, auto, minmax or a share"),
        ("texdump t f.png --channels rgbx", "letters"),
        ("texdump t f.png --channels 4,g", "numbers"),
        ("texdump t f.png --kind image", "use one of texture"),
        ("texdump t f.png --timeout 0", "more than 0"),
        pytest.param("texdump t f.png --region " + "1," * 10**5, "at most 16384", id="long"),
        ("texfetch t", "--at is missing"),
        ("texprint --level 1", "give TEXTURE"),
        ("texdiff t", "--with or --with-file is missing"),
        ("texdiff a + b", "--with or --with-file is missing"),
        ("texdiff a -b", "--with or --with-file is missing"),
        ("texdiff a b c", "write --with before what follows TEXTURE"),
        ("texdump out.png t", "write `texdump t out.png`"),
        ("texdump t f.png --format float", "did you mean --as FORMAT?"),
        ("texdump t f.png --width 4 --height 4", "did you mean --size W[,H[,D]]?"),
        ("texprint t 3 4", "write --at before"),
        ("texprint -h", "`help texprint`"),
        ("texdiff t --with a --with-file b.npy", "not both"),
        ("texdump t -o a.png --out b.png", "given twice"),
        ("texprint t -o a.png", "texprint writes no file"),
        ("texdiff t --with a --tolerance -1", "negative"),
        ("texwatch t f.png", "--break or --kernel is missing"),
    ],
)
def test_bad_lines(line, message):
    with pytest.raises(Error) as caught:
        found = parsed(line)
        request.of(found, READ)
        request.picture(found, READ)
        found.value("tolerance", READ.tolerance)
    assert message in str(caught.value)


@pytest.mark.parametrize("name", COMMANDS)
def test_the_examples_in_help_parse(name):
    for example in COMMANDS[name].examples:
        assert example.split()[0] == name
        parsed(example)


@pytest.mark.parametrize("comment", ["# the camera's (raw --frames", "\t#rows.", "#"])
@pytest.mark.parametrize(
    "line",
    [
        "textype Image --pointer data --size w,h",
        "texdump tex #1.png",
        "texdump tex 'a # b.png' --flip",
        "texdiff tex --with-file run#2.npy",
        "texinfo table['#']",
        "texinfo",
    ],
)
def test_a_comment_may_end_a_line(line, comment):
    found = parsed(f"{line} {comment}")
    assert found == parsed(line) and repr(found).count("#") == line.count("#")
