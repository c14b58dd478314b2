"""Makes the page's HTML: first the viewer, and then script elements that hold the data.

The data is escaped, so that no name from the program can break out of its element.
"""

from __future__ import annotations

import base64
import functools
import json
import pathlib
import string

from ..text.output import strict
from .entries import palette

_SCRIPTS = ("texels", "statistics", "colours", "viewport", "panels", "range", "viewer")


def _asset(name: str) -> str:
    return (pathlib.Path(__file__).parent / name).read_text(encoding="utf-8")


def _json(data: object) -> str:
    """Encodes JSON with no "<", so that nothing in it can end its element or start a comment."""
    return json.dumps(strict(data), separators=(",", ":")).replace("<", "\\u003c")


@functools.lru_cache(maxsize=None)
def head() -> bytes:
    """Returns all of the page that comes before the dumps."""
    page = string.Template(_asset("page.html")).substitute(
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        palette=_json(palette()),
    )
    return page.encode()


def bytes_element(identifier: str, data: bytes | bytearray) -> list[bytes]:
    start = f'<script type="text/plain" id="{identifier}">'
    return [start.encode(), base64.b64encode(data), b"</script>\n"]


def dump_element(record: object) -> bytes:
    """Wraps a dump's record. The viewer takes the final new line as the sign that it is whole."""
    return f'<script type="application/json" class="dump">{_json(record)}\n</script>\n'.encode()
