"""Each row in the table of findings has its words, and its place in the manual."""

import re

from support import machine

TABLE = (machine.ROOT / "plugin/findings/table.h").read_text()
ROWS = re.findall(r'^ +(?:RULE|OTHER)\((\w+), "([\w-]+)", (\w+)', TABLE, re.M)
PACKAGE = machine.ROOT / "gdb_scripts/texdump"


def test_each_kind_has_one_wording():
    modules = "".join(
        (PACKAGE / f"text/{name}.py").read_text()
        for name in ("findings", "mismatches", "calls", "observed")
    )
    # That one's words are the error that kept the texels from being checked.
    names = [name.lower() for name, _, _ in ROWS if name != "UNCHECKED"]
    assert len(names) > 40
    assert [name for name in names if modules.count(f"    def {name}(self) -> str:") != 1] == []


def test_the_manual_has_each_id():
    manual = (machine.ROOT / "docs/findings.md").read_text()
    listed = {id_ for _, id_, severity in ROWS if severity != "REMARK"}
    assert [id_ for id_ in listed if f"`{id_}`" not in manual] == []


def test_python_spells_no_id():
    """Some ids are also plain words, such as "layout", so this looks for the others."""
    ids = {id_ for _, id_, _ in ROWS if "-" in id_} | {"unchecked", "leaked", "unordered"}
    for path in PACKAGE.rglob("*.py"):
        assert not ids & set(re.findall(r'["\[]([\w-]+)["\]]', path.read_text())), path
