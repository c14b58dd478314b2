"""Turns what the recorder offers to a --kernel watch into a `Launch`."""

from __future__ import annotations

import ctypes
import functools
from typing import Any, Iterator, Sequence

from ...native import enum_name, lib
from ...text import calls, findings
from ...text.history import Frame
from ...text.words import some_of
from ..history import stacks
from ..history.journal import Journal
from ..kernel.declaration import kernel_named
from ..kernel.launch import GRAPH, OPTIX, Launch
from ..session import Session
from .recorder import offset_of, read_array, read_bytes, write_bytes

_KERNELS_LISTED = 8
#: These are the words for each enum td_unseen, and for each enum td_whole.
_UNSEEN = {
    "early": "a graph was instantiated before the watch began, so its kernels are not known",
    "change": "a graph was changed in a way that cannot be followed, so its kernels are not known",
    "unreadable": "the driver did not give a graph's nodes, so its kernels are not known",
    "conditional": "the kernels inside a graph's conditional nodes are not known",
}
_WHOLE = {
    "unseen": "not all of it is known",
    "nodes": "it has more than kernels, copies, memsets and plain dependencies",
    "branches": "it has branches that may run side by side",
    "device": "the program has a graph that kernels can launch",
    "cuda_gdb": "only gdb can show its kernels one by one",
    "unwanted": "no watch wanted it when it was instantiated or last changed",
    "stream": "its last launch was in another stream",
    "refused": "the driver has refused to run its nodes one by one",
}


class Stack(Sequence[Frame]):
    """The frames of a launch's call, which are looked up when they are first read."""

    def __init__(self, recorded: lib.td_stack, kernel: str) -> None:
        self._recorded, self._kernel = recorded, kernel

    @functools.cached_property
    def _frames(self) -> list[Frame]:
        return stacks.of_recorded(self._recorded, self._kernel)

    def __getitem__(self, index: Any) -> Any:
        return self._frames[index]

    def __len__(self) -> int:
        return len(self._frames)


def unseen_notes(unseen: int) -> list[str]:
    """Words the bits of an enum td_unseen."""
    return [text for name, text in _UNSEEN.items() if unseen & _unseen_bit(name)]


def _unseen_bit(name: str) -> int:
    return int(getattr(lib, "TD_UNSEEN_" + name.upper()))


class Offer:
    """The td_offer at which the selected thread has stopped."""

    def __init__(self, address: int) -> None:
        self._address = address
        self.native = read_array(lib.td_offer, address, 1)[0]

    def reply(self, is_yes: bool, observes: bool = False) -> None:
        """Adds to the reply, which other watches may have given already."""
        bits = self.native.reply | lib.TD_REPLY_HEARD | lib.TD_REPLY_YES * is_yes
        bits |= lib.TD_REPLY_OBSERVE * (is_yes and observes)
        write_bytes(self._address + offset_of(lib.td_offer, "reply"), bytes([bits]))

    def tell(self, signature: Any) -> None:
        write_bytes(self.native.signature, bytes(signature))

    def kernels(self, session: Session) -> list[tuple[str, lib.td_node_kernel]]:
        """Returns the kernel nodes of a graph or of one step, each with its symbol."""
        nodes = read_array(lib.td_node_kernel, self.native.kernels, self.native.kernel_count)
        symbols = {name: recorded_symbol(session, name) for name in {each.name for each in nodes}}
        return [(symbols[each.name], each) for each in nodes]

    def graph(self, kernels: Sequence[tuple[str, lib.td_node_kernel]]) -> Launch:
        """Returns the launch of a whole graph, or that of the one kernel of a step."""
        first, stream = self.native.index, self.native.launch.stream
        members = [_member(*each)._replace(index=first + i) for i, each in enumerate(kernels)]
        if self.native.kind == lib.TD_OFFERED_NODE:
            return members[0]
        notes = [
            f"the graph is one step, since {_WHOLE[enum_name('TD_WHOLE_', self.native.whole)]}: "
            "its dumps are from before or after the whole graph, and not from between its kernels",
            *unseen_notes(self.native.unseen),
        ]
        unknown = {kernel_named(name).name: None for name, n in kernels if not n.has_arguments}
        if unknown:
            listed = some_of(list(unknown), _KERNELS_LISTED)
            notes.append(f"the graph's arguments for {listed} are not known")
        return Launch(GRAPH, [], stream=stream, members=members, notes=notes)

    def optix(self, session: Session) -> Launch:
        """Returns a call of optixLaunch. Its stream's earlier work may write the parameters."""
        call, size = self.native.launch, self.native.parameter_bytes
        arguments = []
        if call.parameters and size:
            block = session.device_bytes(call.parameters, size)
            arguments.append(read_bytes(call.parameters, size) if block is None else block)
        return Launch(OPTIX, arguments, call.grid[:], call.block[:], call.stream)

    def races(self, session: Session) -> list[findings.Record]:
        """Returns the races of a kernel's launch, in the words of `texdump check`."""
        races = read_array(lib.td_race, self.native.races, self.native.race_count)
        return list({f["message"]: f for each in races for f in _judged(session, each)}.values())


def recorded_symbol(session: Session, name: int) -> str:
    return lib.td_recorded_text(session.target, name).decode(errors="replace")


def _member(symbol: str, node: lib.td_node_kernel) -> Launch:
    arguments, call = [], node.launch
    if node.has_arguments:
        places = read_array(lib.td_parameter, node.arguments, node.count)
        native: Any = lib.td_parameter
        size = max((each.offset + each.size for each in places), default=0)
        data = read_bytes(node.arguments + node.count * ctypes.sizeof(native), size)
        arguments = [data[each.offset : each.offset + each.size] for each in places]
    return Launch(symbol, arguments, call.grid[:], call.block[:], call.stream, call.function)


def _judged(session: Session, race: lib.td_race) -> Iterator[findings.Record]:
    journal = Journal(session.target)
    declared = journal.declared(race.given, race.written, race.created)
    writer = journal.kernel(race.written).name if race.written.what == lib.TD_WHAT_GIVEN else ""
    for finding in findings.items(lib.td_race_judge(race, declared)):
        message = calls.message(finding, journal.kernel(race.given).name, writer)
        yield findings.record(finding, f"{message}; waiting for each launch hides this race")
