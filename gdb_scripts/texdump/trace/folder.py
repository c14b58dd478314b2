"""Makes a trace's folder and its trace.json, and reads those of an earlier trace."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pathlib
import re
from typing import Any, Iterator

from ..errors import Error
from ..native import lib
from .channel import Record

VERSION = 1
LIST_NAME = "trace.json"
_FORMAT = "texdump trace"
#: A folder is known to hold a trace if its trace.json has this, within this many bytes.
_MARK, _MARK_BYTES = re.compile(rf'"format":\s*"{_FORMAT}"'.encode()), 4096
#: These are the paths of all that a trace has, with those of files that are being written.
_OWN_PATHS = re.compile(
    r"trace\.json|index\.html|images(/\d+\.npy)?|page(/\d+(-\d+\.js|\.png))?"
    r"|((images|page)/)?\.texdump-\d+-\d+\.tmp"
)
_IMAGE_PATH = re.compile(r"images/\d+\.npy")
_UNFINISHED: Record = {
    "complete": False,
    "status": None,
    "problems": ["the trace has not been ended"],
    "notes": [],
    "limited_by": None,
    "not_kept": {},
    "first_difference": None,
    "doubts": [],
}
_TEXT_OR_NULL = (str, type(None))
_TABLE_OR_NULL = (dict, type(None))


def image_path(number: int) -> str:
    return f"images/{number:04}.npy"


def reachable(launch: Record) -> list[Record]:
    """Returns a launch's own images, and then those that it was observed to leave alone."""
    return [*launch["images"], *launch.get("untouched", ())]


def is_packed(record: Record) -> bool:
    """Says whether an image's numbers lie in memory as they do in its file."""
    if record["strides"] is None:
        return True
    step = lib.td_type_info(lib.td_format_parse(record["format"].encode()).type).bytes
    for length, stride in reversed(list(zip(record["shape"], record["strides"]))):
        if length > 1 and stride != step:
            return False
        step *= length
    return True


def _entries(root: pathlib.Path) -> Iterator[pathlib.Path]:
    """Yields all that is in a folder, each folder before its contents. It follows no link."""
    for each in root.iterdir():
        yield each
        if each.is_dir() and not each.is_symlink():
            yield from _entries(each)


def _is_trace(root: pathlib.Path) -> bool:
    with contextlib.suppress(OSError), (root / LIST_NAME).open("rb") as file:
        start = file.read(_MARK_BYTES)
        return not start or bool(_MARK.search(start))  # A full disk leaves it empty.
    return False


@contextlib.contextmanager
def _locked(root: pathlib.Path, kind: int, refusal: str) -> Iterator[None]:
    descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(refusal) from None
        except OSError:
            pass  # Some network file systems have no locks.
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def claimed(root: pathlib.Path) -> Iterator[None]:
    """Makes the folder, or empties it of an earlier trace, and keeps other traces out of it."""
    if os.path.lexists(root) and not root.is_dir():
        raise Error(f"--out {root} is {'a file' if root.exists() else 'a link to nothing'}")
    root.mkdir(parents=True, exist_ok=True)
    refusal = f"a trace in {root} is being written or compared with; give another --out"
    with _locked(root, fcntl.LOCK_EX, refusal):
        _empty(root)
        yield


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

    def __init__(self, root: pathlib.Path, head: Record) -> None:
        self._path, self._has_launches = root / LIST_NAME, False
        self._summary = _UNFINISHED
        start = json.dumps({"format": _FORMAT, "version": VERSION, **head})[:-1].encode()
        start += b',\n"launches": ['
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


@contextlib.contextmanager
def opened(root: pathlib.Path) -> Iterator[Record]:
    """Gives an earlier trace's trace.json, and keeps that trace from being replaced meanwhile."""
    if not (root / LIST_NAME).is_file():
        raise Error(f"{root} holds no trace; make one with texdump trace --out {root}")
    with _locked(root, fcntl.LOCK_SH, f"the trace in {root} is being written; wait for its end"):
        yield _read(root)


def _read(root: pathlib.Path) -> Record:
    """Checks all that a comparison relies on."""
    path = root / LIST_NAME
    try:
        trace: Record = json.loads(path.read_bytes())
        _require(trace, version=int)
        if trace["version"] > VERSION:
            raise Error(f"{path} has format version {trace['version']}; use a newer texdump")
        for launch in trace["launches"]:
            _check_launch(root, launch)
        _require(trace, launches=list, selection=str, problems=list, limited_by=_TEXT_OR_NULL)
        _require(trace, status=(int, type(None)))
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


def _require_counts(values: Any, least: int) -> None:
    if not (isinstance(values, list) and values and all(type(n) is int for n in values)):
        raise TypeError(f"{values!r:.40} is no list of whole numbers")
    if not all(least <= each < 1 << 63 for each in values):
        raise ValueError(f"{values!r:.40} is out of range")


def _check_launch(root: pathlib.Path, launch: Record) -> None:
    _require(launch, index=int, kernel=str, thread=int, scalars=list, images=list)
    filled = {"variables": None, "addresses": {}, "untouched": [], **launch}
    _require(filled, variables=_TABLE_OR_NULL, addresses=dict, untouched=list)
    for key in ("grid", "block"):
        _require_counts(launch[key], 0)
    for scalar in launch["scalars"]:
        _require(scalar, name=str, type=_TEXT_OR_NULL, value=(int, float, str))
    for image in reachable(launch):
        _require(image, name=str, written=bool, may_write=bool, is_table=bool, error=_TEXT_OR_NULL)
        _require(image, before=_TEXT_OR_NULL, after=_TEXT_OR_NULL, raw=_TABLE_OR_NULL)
        _require({"sampler": None, **image}, sampler=_TABLE_OR_NULL, is_cut=bool)
        if image.get("regions") is not None:
            _require(image["regions"], read=_TABLE_OR_NULL, written=_TABLE_OR_NULL)
        if image["before"] or image["after"]:
            _check_form(image)
        for paths in filter(None, (image, image["raw"])):
            for path in filter(None, (paths["before"], paths["after"])):
                if not _IMAGE_PATH.fullmatch(path):
                    raise ValueError(f"{path!r} is no path of an image")
                if not (root / path).is_file():
                    raise Error(f"the trace in {root} has lost its file {path}")


def _check_form(image: Record) -> None:
    _require(image, format=str, axes=list, shape_from=_TEXT_OR_NULL, shape_is_inferred=bool)
    _require(image["nan"], after=int)
    _require_counts(image["shape"], 1)
    if image["strides"] is not None:
        _require_counts(image["strides"], -(1 << 63))
    if len(set(image["axes"])) != len(image["shape"]):
        raise ValueError(f"the axes of {image['name']!r} do not fit its shape")
