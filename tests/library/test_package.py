"""The lines that the Python package keeps to, and its boundary with the plugin."""

import ast
import re

import pytest
from support import machine
from texdump.native import lib

ROOT = machine.ROOT / "gdb_scripts"
ARCHITECTURE = (machine.ROOT / "docs/contributing/architecture.md").read_text()
#: Each may import only those before it.
LAYERS = [
    "errors",
    "locations",
    "native",
    "language",
    "text",
    "page",
    "trace",
    "recording",
    "shell",
    "debugger",
]
#: The same inside the debugger package, where the manual lists them from the top down.
DEBUGGER_LAYERS = [
    name
    for cell in re.findall(r"^\| (`debugger/\w.*?) \|", ARCHITECTURE, re.M)
    for name in re.findall(r"`debugger/(\w+)", cell)
][::-1]
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).replace(".__init__", ""): path
    for path in (ROOT / "texdump").rglob("*.py")
}


def imports_of(module):
    """Wherever they stand: at the top, in a function, or only for types."""
    path = MODULES[module]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            source = ".".join(filter(None, [*package, node.module]))
            names = (f"{source}.{alias.name}" for alias in node.names)
            yield from (name if name in MODULES else source for name in names)


def layer(module):
    return LAYERS.index(module.split(".")[1])


def test_only_the_debugger_package_imports_gdb():
    importers = {module for module in MODULES if "gdb" in imports_of(module)}
    outside = {module for module in importers if not module.startswith("texdump.debugger.")}
    # For a type's name, and for Error's base class where there is a gdb.
    assert outside == {"texdump", "texdump.errors"}


def test_imports_go_down_the_layers():
    for module in MODULES.keys() - {"texdump"}:
        for other in MODULES.keys() & imports_of(module):
            assert layer(other) <= layer(module), f"{module} imports {other}"


def test_imports_go_down_the_layers_inside_the_debugger():
    inside = {name: name.split(".")[2] for name in MODULES if name.startswith("texdump.debugger.")}
    assert sorted(DEBUGGER_LAYERS) == sorted(set(inside.values()))
    level = {module: DEBUGGER_LAYERS.index(part) for module, part in inside.items()}
    for module in inside:
        for other in inside.keys() & imports_of(module):
            assert level[other] <= level[module], f"{module} imports {other}"


def test_there_is_no_cycle():
    left = {module: MODULES.keys() & imports_of(module) for module in MODULES}
    while leaves := [module for module, needs in left.items() if not needs & left.keys()]:
        left = {module: needs for module, needs in left.items() if module not in leaves}
    assert not left


def test_no_assert_is_relied_on():
    """`python -O` drops them."""
    for path in MODULES.values():
        assert not any(isinstance(n, ast.Assert) for n in ast.walk(ast.parse(path.read_text()))), (
            path
        )


def test_a_struct_refuses_a_field_that_it_lacks():
    request = lib.td_request(context=5)
    assert request.copy(wait=1).context == 5
    for attempt in (
        lambda: lib.td_request(contxt=5),
        lambda: request.copy(contxt=5),
        lambda: setattr(request.gpu, "ordnal", 1),
    ):
        with pytest.raises(AttributeError):
            attempt()
