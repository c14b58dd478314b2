"""Lists the elements of a container, such as a map or a list, through a pretty-printer.

It uses the printer that the user has loaded, or else libstdc++'s own.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import os
import re
import sys
from typing import Any, Callable, Iterator

import gdb

from .kinds import code, data_members, library_class, referent, template_types

_MAP_NODE = "std::_Rb_tree_node<"


@functools.lru_cache(maxsize=None)
def _library_printer() -> Any:
    """Imports libstdc++'s printer from where GCC keeps it, since cuda-gdb does not look there.

    The printer is not registered, so the output of `print` does not change.
    """
    import glob
    import shutil

    compiler = os.path.realpath(shutil.which("c++") or "/usr/bin/c++")
    prefixes = (os.path.dirname(os.path.dirname(compiler)), "/usr")
    folders = [
        os.path.dirname(found)
        for prefix in prefixes
        for found in sorted(glob.glob(glob.escape(prefix) + "/share/gcc*/python/libstdcxx"))[::-1]
    ]
    sys.path[:0] = folders
    try:
        return importlib.import_module("libstdcxx.v6.printers").libstdcxx_printer
    except ImportError:
        return None
    finally:
        del sys.path[: len(folders)]


def _printer(value: gdb.Value) -> Any:
    printer = gdb.default_visualizer(value)
    if printer or not library_class(value.type) or not gdb.parameter("auto-load python-scripts"):
        return printer
    find = _library_printer()
    return find(value) if find else None


def _types_within(type_: gdb.Type, found: dict[str, gdb.Type]) -> dict[str, gdb.Type]:
    """Adds a struct, and the structs among its members and template arguments, to `found`."""
    type_ = type_.strip_typedefs()
    name = (type_.name or "").replace(" ", "")
    if type_.code == gdb.TYPE_CODE_STRUCT and name not in found:
        found[name] = type_
        for inner in (*(field.type for field in data_members(type_)), *template_types(type_)):
            if inner is not None:
                _types_within(inner, found)
    return found


@contextlib.contextmanager
def _type_lookup_fallback(known: Callable[[], dict[str, gdb.Type]]) -> Iterator[None]:
    """Makes gdb.lookup_type fall back on the `known` types, for the length of a block.

    Printers look up the types of their nodes by name, and cuda-gdb 13.0 finds no type in a
    namespace that way.
    """
    original = gdb.lookup_type

    def lookup(name: str, *block: gdb.Block) -> gdb.Type:
        try:
            return original(name, *block)
        except gdb.error:
            # A map's value_type is not found either, so its node is asked for by the wrong name.
            nodes = (type_ for each, type_ in known().items() if each.startswith(_MAP_NODE))
            found = known().get(name.replace(" ", ""))
            if name.startswith(_MAP_NODE):
                found = next(nodes, None)
            if found is None:
                raise
            return found

    gdb.lookup_type = lookup  # type: ignore[assignment]
    try:
        yield
    finally:
        gdb.lookup_type = original


def _key_text(key: gdb.Value) -> str:
    """Returns a map's key as a subscript, without the address that gdb prints before a string."""
    if library_class(key.type) in ("std::basic_string", "std::basic_string_view"):
        printer = _printer(key)
        text = printer.to_string() if printer else None
        if text is not None and hasattr(text, "value"):
            return re.sub(r"^0x\w+ (<.*?> )?", "", str(text.value())) if text.length else '""'
    if code(key) == gdb.TYPE_CODE_PTR:
        return re.sub(r"^0x\w+ (<.*?> )?", "", str(key))
    return str(key)


def _children(children: Callable[[], Any], owner: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    known = functools.lru_cache(maxsize=None)(lambda: _types_within(owner.type, {}))
    try:
        with _type_lookup_fallback(known):
            listed = iter(children())
        while True:
            with _type_lookup_fallback(known):
                label, child = next(listed, (None, 0))
            if label is None:
                return
            yield str(label), referent(child) if isinstance(child, gdb.Value) else gdb.Value(child)
    except gdb.error:
        raise
    except Exception as error:
        raise gdb.error(f"the pretty-printer for {owner.type} failed ({error})") from None


def elements(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]] | None:
    """Returns a container's elements, or None if no pretty-printer shows it as a container.

    Each element comes with its subscript, which is a position or a map's key.
    """
    printer = _printer(value)
    children = getattr(printer, "children", None)
    if children is None:
        return None
    hint = getattr(printer, "display_hint", lambda: None)()
    listed = _children(children, value)
    if hint == "map":
        return ((_key_text(key), element) for (_, key), (_, element) in zip(listed, listed))
    # A printer that labels its children with names shows a struct, which is searched as one.
    first = next(listed, None)
    if first and hint != "array" and not re.match(r"\[|\d", first[0]):
        return None
    return _numbered(first, listed)


def _numbered(
    first: tuple[str, gdb.Value] | None, rest: Iterator[tuple[str, gdb.Value]]
) -> Iterator[tuple[str, gdb.Value]]:
    if first:
        yield "0", first[1]
        for position, (_, element) in enumerate(rest, 1):
            yield str(position), element
