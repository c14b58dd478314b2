"""texdump: write textures to files."""

from __future__ import annotations

from ..arguments import Arguments
from ..writing.dump import dump


def run(arguments: Arguments) -> None:
    dump(arguments)
