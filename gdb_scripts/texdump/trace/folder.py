"""Makes a trace's folder and its trace.json, and reads those of an earlier trace."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pathlib
import re
from typing import Any, Iterator, Sequence

from ..errors import Error
from .channel import Record

VERSION = 1
LIST_NAME = "trace.json"
#: trace.json starts with this, by which a folder is known to hold a trace.
_START = b'{"format": "texdump trace", '
#: These are the paths of all that a trace has, with those of files that are being written.
_OWN_PATHS = re.compile(
    r"trace\.json|index\.html|images(/\d+\.npy)?|page(/\d+(-\d+\.js|\.png))?"
    r"|((images|page)/)?\.texdump-\d+-\d+\.tmp"
)
_IMAGE_PATH = re.compile(r"images/\d+\.npy")
_UNFINISHED = {"complete": False, "problems": ["the trace has not been ended"], "not_kept": {}}


def image_path(number: int) -> str:
    return f"images/{number:04}.npy"


def _entries(root: pathlib.Path) -> Iterator[pathlib.Path]:
    """Yields all that is in a folder, each folder before its contents. It follows no link."""
    for each in root.iterdir():
        yield each
        if each.is_dir() and not each.is_symlink():
            yield from _entries(each)


def _is_trace(root: pathlib.Path) -> bool:
    with contextlib.suppress(OSError), (root / LIST_NAME).open("rb") as file:
        return file.read(len(_START)) == _START
    return False


@contextlib.contextmanager
def claimed(root: pathlib.Path) -> Iterator[None]:
    """Makes the folder, or empties it of an earlier trace, and keeps other traces out of it."""
    if root.exists() and not root.is_dir():
        raise Error(f"--out {root} is a file; name a folder")
    root.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another trace is being written to {root}; give another --out") from None
        except OSError:
            pass  # Some network file systems have no locks.
        _empty(root)
        yield
    finally:
        os.close(descriptor)


def _empty(root: pathlib.Path) -> None:
    is_trace, old = _is_trace(root), []
    for each in _entries(root):
        name = each.relative_to(root).as_posix()
        if not is_trace or each.is_symlink() or not _OWN_PATHS.fullmatch(name):
            raise Error(f"{root} holds {name}, which is no part of a trace; give another --out")
        old.append(each)
    # The list stays until it is written anew, so that the folder is always known as a trace's.
    for each in reversed(old):
        if each.is_dir():
            each.rmdir()
        elif each.name != LIST_NAME:
            each.unlink()


class ListFile:
    """Writes trace.json. It is whole after each launch, which is written over its last lines."""

    def __init__(self, root: pathlib.Path, command: Sequence[str], against: str | None) -> None:
        self._path, self._has_launches = root / LIST_NAME, False
        self._summary: Record = {**_UNFINISHED, "first_difference": None}
        head = json.dumps({"version": VERSION, "command": list(command), "against": against})
        start = _START + head[1:-1].encode() + b',\n"launches": ['
        self._path.write_bytes(start + self._tail())
        self._end_of_launches = len(start)

    def _tail(self) -> bytes:
        return b"\n],\n" + json.dumps(self._summary)[1:].encode() + b"\n"

    def _write_at_end(self, data: bytes) -> None:
        with self._path.open("r+b") as file:
            file.seek(self._end_of_launches)
            file.write(data)
            file.truncate()

    def _extend(self, text: bytes, summary: Record) -> None:
        earlier, self._summary = self._summary, summary
        try:
            self._write_at_end(text + self._tail())
        except OSError:
            self._summary = earlier
            self._write_at_end(self._tail())
            raise
        self._end_of_launches += len(text)

    def add(self, launch: Record) -> None:
        self._extend(b"," * self._has_launches + b"\n" + json.dumps(launch).encode(), self._summary)
        self._has_launches = True

    def finish(self, summary: Record) -> None:
        self._extend(b"", summary)


def read(root: pathlib.Path) -> Record:
    """Returns an earlier trace's trace.json, after checking all that a comparison relies on."""
    path = root / LIST_NAME
    if not path.is_file():
        raise Error(f"{root} holds no trace; make one with texdump trace --out {root}")
    try:
        trace: Record = json.loads(path.read_bytes())
        if trace["version"] > VERSION:
            raise Error(f"{path} has format version {trace['version']}; use a newer texdump")
        for launch in trace["launches"]:
            _check_launch(root, launch)
        _require(trace, complete=bool, not_kept=dict)
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error)
        raise Error(f"{path} is damaged, or is not a trace's: {reason}") from None
    if not trace["launches"]:
        raise Error(f"the trace in {root} has no launches to compare with")
    return trace


def _require(record: Record, **types: Any) -> None:
    for key, type_ in types.items():
        if not isinstance(record[key], type_):
            raise TypeError(f"'{key}' has the wrong type")


def _check_launch(root: pathlib.Path, launch: Record) -> None:
    _require(launch, index=int, kernel=str, grid=list, block=list, findings=list)
    for scalar in launch["scalars"]:
        _require(scalar, name=str, type=object, value=object)
    for image in launch["images"]:
        _require(image, name=str, object=str, written=bool, may_write=bool, is_table=bool)
        _require(image, format=object, shape=object, shape_from=object, shape_is_inferred=bool)
        for paths in filter(None, (image, image["raw"])):
            for path in filter(None, (paths["before"], paths["after"])):
                if not _IMAGE_PATH.fullmatch(path):
                    raise ValueError(f"'{path}' is no path of an image")
                if not (root / path).is_file():
                    raise Error(f"the trace in {root} has lost its file {path}")
