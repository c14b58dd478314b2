"""The plugin's folders use one another in one direction only, as the manual says."""

import collections
import re

from support import machine

PLUGIN = machine.ROOT / "plugin"
ARCHITECTURE = (machine.ROOT / "docs/contributing/architecture.md").read_text()
#: From the top down, as the manual's table lists them. Each may use only those after it.
LAYERS = re.findall(r"^\|[^|]*\| `plugin/([\w/]+)/` \|", ARCHITECTURE, re.M)


def code_of(path):
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


SOURCES = {path: code_of(path) for path in PLUGIN.rglob("*.[ch]") if path.parent.name != "include"}
ALL_SOURCES = {
    path: code_of(path)
    for folder in ("plugin", "driver", "nvrtc_kernels")
    for path in (machine.ROOT / folder).rglob("*.[ch]")
}


def folder_of(path):
    return path.parent.relative_to(PLUGIN).as_posix()


def homes():
    """The folder that defines each function or variable that is not static."""
    definition = re.compile(
        r"^(?!static|extern|typedef)\w[^;{}()=]*?\b(td_\w+)(?:\([^;{]*\)\n{| =)", re.M
    )
    return {
        name: folder_of(path)
        for path, code in SOURCES.items()
        if path.suffix == ".c"
        for name in definition.findall(code)
    }


def uses():
    """Each file with a folder that it uses, by a call or by a private header, and what it uses."""
    defined = homes()
    for path, code in SOURCES.items():
        # The table of findings names the rules, but only their own folder expands those rows.
        called = re.sub(r"(?m)^ +RULE\(.*", "", code)
        for name in set(re.findall(r"(?<!struct )(?<!enum )\btd_\w+", called)) & defined.keys():
            yield path, defined[name], name
        for folder, header in re.findall(r'#include "([\w/]+)/(\w+\.h)"', code):
            yield path, folder, header


def test_the_manual_lists_every_folder():
    assert sorted(LAYERS) == sorted({folder_of(path) for path in SOURCES})


def test_a_folder_uses_only_those_below_it():
    found = list(uses())
    assert (PLUGIN / "texels/texture/texture.c", "target/backends", "td_target_find") in found
    upward = [
        f"{path.relative_to(PLUGIN)} uses {what} of {folder}"
        for path, folder, what in found
        if LAYERS.index(folder) < LAYERS.index(folder_of(path))
    ]
    assert not upward


def test_each_group_is_together():
    groups = [layer.split("/")[0] for layer in LAYERS]
    assert groups == sorted(groups, key=["findings", "texels", "target", "base"].index)


def test_only_the_backends_see_inside_a_target():
    inside = {folder_of(path) for path, _, what in uses() if what == "internal.h"}
    assert not inside
    private = {
        str(path.relative_to(PLUGIN))
        for path, folder, what in uses()
        if folder.startswith("target/") and what.endswith(".h")
    }
    assert private and all(path.startswith("target/") for path in private)


def test_a_tag_has_one_definition():
    places = collections.defaultdict(list)
    for path, code in ALL_SOURCES.items():
        for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", code):
            places[tag].append(path.name)
    assert "td_target" in places
    assert not {tag: files for tag, files in places.items() if files[1:]}
