"""Makes the page's HTML: first the viewer, and then script elements that hold the data.

The data is escaped, so that no name from the program can break out of its element.
"""

from __future__ import annotations

import base64
import functools
import json
import os
import pathlib
import re
import string
from typing import Sequence

from ..errors import Error
from ..text.output import strict
from .entries import palette

_SHARED = ("texels", "statistics", "colours", "viewport", "panels", "range", "controls", "reading")
_TRACE = (
    "store",
    "regions",
    "launches",
    "list",
    "details",
    "difference",
    "panes",
    "history",
    "trace",
)
#: The style sheets and the scripts of each kind of page.
_STYLES = {"page": ("page",), "trace": ("page", "trace")}
_SCRIPTS = {"page": (*_SHARED, "viewer"), "trace": (*_SHARED, *_TRACE)}


def _asset(name: str) -> str:
    return (pathlib.Path(__file__).parent / name).read_text(encoding="utf-8")


def _json(data: object) -> str:
    """Encodes JSON with no "<", so that nothing in it can end its element or start a comment."""
    return json.dumps(strict(data), separators=(",", ":")).replace("<", "\\u003c")


@functools.lru_cache(maxsize=None)
def head(kind: str) -> bytes:
    """Returns all that comes before the records, in a "page" or a "trace"."""
    controls = re.findall(r'<template id="(\w+)">\n(.*?)</template>', _asset("controls.html"), re.S)
    page = string.Template(_asset(f"{kind}.html")).substitute(
        dict(controls),
        style="\n".join(_asset(f"{name}.css") for name in _STYLES[kind]),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS[kind]),
        palette=_json(palette()),
    )
    return page.encode()


def bytes_element(identifier: str, data: bytes | bytearray) -> list[bytes]:
    start = f'<script type="text/plain" id="{identifier}">'
    return [start.encode(), base64.b64encode(data), b"</script>\n"]


def record_element(kind: str, record: object) -> bytes:
    """Wraps a record. The viewer takes the final new line as the sign that it is whole."""
    return f'<script type="application/json" class="{kind}">{_json(record)}\n</script>\n'.encode()


def append(path: str, chunks: Sequence[bytes]) -> None:
    """Appends the chunks. After any failure, the file is left as it was."""
    size = os.path.getsize(path)
    try:
        with open(path, "ab") as file:
            file.writelines(chunks)
    except BaseException as error:
        if os.path.getsize(path) != size:
            os.truncate(path, size)
        if isinstance(error, OSError):
            raise Error(f"cannot add to {path}: {error.strerror}") from None
        raise
