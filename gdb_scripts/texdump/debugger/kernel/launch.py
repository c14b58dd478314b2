"""A launch's kernel and the bytes of its arguments: in the kernel, or in the call that makes it."""

from __future__ import annotations

from typing import NamedTuple, Sequence

import gdb

from ...errors import Error
from ...native import lib
from ..session import Session
from ..target import abi, cuda_gdb, kernel_memory, points
from . import code

_PER_THREAD = 2
_PACKED = 1
_MOST_EXTRAS = 8
#: In a CUlaunchConfig.
_STREAM_WORD = 4
#: A letter for each argument: the function, its parameters and extras, the stream, a configuration.
_CALLS = {
    "cuLaunchKernel": "f-------SPE",
    "cuLaunchKernelEx": "CfPE",
    "cuLaunchCooperativeKernel": "f-------SP",
}
DRIVER_CALLS = {name + end: letters for name, letters in _CALLS.items() for end in ("", "_ptsz")}
#: The recorder's, which also takes where to decline the kernel.
RECORDER_CALL = "fPESO"


class Launch(NamedTuple):
    symbol: str
    parameters: Sequence[bytes]


class Call(NamedTuple):
    """The arguments of a call that launches."""

    function: int
    parameters: int
    extra: int
    stream: int
    #: The address of a word by which to tell the recorder that this kernel is not wanted.
    offer: int

    @classmethod
    def here(cls, letters: str, per_thread: bool = False) -> Call:
        """At the start of such a function."""
        given = dict(zip(letters, abi.arguments()))
        stream = abi.words_at(given["C"], _STREAM_WORD + 1)[-1] if "C" in given else given["S"]
        stream = stream or _PER_THREAD * per_thread
        return cls(given["f"], given["P"], given.get("E", 0), stream, given.get("O", 0))

    @classmethod
    def of_driver(cls, name: str) -> Call:
        """At the start of one of DRIVER_CALLS."""
        return cls.here(DRIVER_CALLS[name], name.endswith("_ptsz"))

    def launch(self, signature: lib.td_signature) -> Launch:
        places = signature.parameters[: signature.count]
        read = gdb.selected_inferior().read_memory
        try:
            if self.parameters or not places:
                starts = abi.words_at(self.parameters, len(places)) if places else []
            else:
                starts = [self._packed() + each.offset for each in places]
            found = [bytes(read(start, each.size)) for start, each in zip(starts, places)]
        except gdb.MemoryError as error:
            raise Error(f"the launch's arguments cannot be read: {error}") from None
        return Launch(signature.symbol.decode(errors="replace"), found)

    def _packed(self) -> int:
        for at in range(self.extra, self.extra + 16 * _MOST_EXTRAS, 16):
            key, value = abi.words_at(at, 2)
            if key in (0, _PACKED):
                return value if key else 0
        return 0


def _in_kernel() -> Launch:
    signature = code.of_kernel().signature
    places = signature.parameters[: signature.count]
    found = [kernel_memory.bytes_at("parameter", each.offset, each.size) for each in places]
    return Launch(signature.symbol.decode(errors="replace"), found)


def _call_at_its_start() -> Call | None:
    """Further in, the registers that held its arguments are put to other uses."""
    frame = gdb.newest_frame()
    name = frame.name() or ""
    if name not in DRIVER_CALLS:
        return None
    entries = [place.pc for place in gdb.decode_line(name)[1] or ()]
    at_start = frame.pc() in (*entries, *points.starts_of([name]))
    return Call.of_driver(name) if at_start else None


def current(session: Session) -> Launch:
    if cuda_gdb.on_device():
        return _in_kernel()
    call = _call_at_its_start()
    if not call:
        raise Error(
            "--args needs a launch: stop in a kernel under cuda-gdb, or at `break cuLaunchKernel`; "
            "or use --kernel NAME in place of --break"
        )
    return call.launch(lib.td_signature_of(session.target, call.function))
