"""Opens core files and dumps from them, for `texdump --core`."""

from __future__ import annotations

import os

import gdb

from ...errors import Error
from ..commands import texdump
from ..target import cuda_gdb
from .job import Job


def dump(job: Job) -> None:
    files = job.order.cores
    if len(files) > 1 and not cuda_gdb.present():
        raise Error("only cuda-gdb opens a GPU's core file; leave out --debugger")
    job.open_program()
    # `target core` splits its arguments at spaces, and no way of quoting works in all versions of
    # gdb. So it is given links with plain names.
    links = [job.exchange.folder / f"core{index}" for index in range(len(files))]
    for link, file in zip(links, files):
        link.symlink_to(os.path.abspath(file))
    try:
        gdb.execute(f"target core {' '.join(map(str, links))}")
    except gdb.error as error:
        raise Error(f"cannot open {' with '.join(files)}: {error}") from None
    texdump.run(job.line)
