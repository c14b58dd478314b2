"""Turns the textures, surfaces and buffers that a launch can reach into references.

The plugin lists a launch's uses, which are the handles and addresses in its arguments, in its
module's variables and in the tables that those point to. This module hands it the arguments' bytes
and what their types say, and gives each use its name in the source.
"""

from __future__ import annotations

import collections
import contextlib
import re
from typing import Iterator

import gdb

from ...errors import Error
from ...native import lib
from ...native.texture import Given, Reference
from ...text.words import some_of
from ..expressions import Reading, Resolved, buffers, device_variables
from ..expressions.kinds import is_erased_handle
from ..expressions.memory import space_of
from ..session import Session
from ..target import cuda_gdb, kernel_memory
from . import word_tables
from .declaration import Kernel, Word, kernel_named, variable_name
from .launch import Launch, current
from .shapes import Shapes
from .word_tables import WordTable

_NAMES_IN_A_NOTE = 3
_NAMES_IN_AN_ERROR = 12
#: This matches what may be a use's name. Its group is the argument or variable that it starts from.
_USE_NAME = re.compile(r"([A-Za-z_][\w:]*)(?:\+\d+|\.\w+|\[\d+\])*")


class _Argument:
    """One of the kernel's arguments or a typed variable, with its bytes in this launch."""

    def __init__(self, data: bytes, table: WordTable) -> None:
        #: The references to the images in it, by their offsets.
        self.images: dict[int, Reference] = {}
        if any(each.type == lib.TD_WORD_IMAGE for each in table.native):
            kept = list(self._with_images(data, table))
            table = WordTable([table.words[i] for i in kept], [table.native[i] for i in kept])
        self.table = table
        self.native = lib.td_argument(data, len(data), table.native, len(table.words))

    def _with_images(self, data: bytes, table: WordTable) -> Iterator[int]:
        """Reads the images, and yields the indices of the words that the plugin is to be told of.

        An image replaces the words of its members. If its class does not tell enough to read it,
        the image is dropped and its members stay.
        """
        end = 0
        for index, word in enumerate(table.words):
            if word.offset < end:
                continue
            if word.type is None or table.native[index].type != lib.TD_WORD_IMAGE:
                yield index
                continue
            with contextlib.suppress(Error, gdb.error):
                value = gdb.Value(data[word.offset :], word.type)
                image = buffers.of_image(value, word.name, Reading())
                if image.typed and image.typed.format.channels:
                    end = word.offset + word.type.sizeof
                    self.images[word.offset] = image._replace(space=None)
                    yield index


class _Uses:
    """The plugin's list of a launch's uses, with their names."""

    def __init__(self, session: Session, launch: Launch) -> None:
        kernel = kernel_named(launch.symbol)
        self._session, self._argument_count = session, len(launch.arguments)
        self._tables = word_tables.of_kernel(kernel, launch.arguments)
        self.notes: list[str] = []
        self._arguments = list(map(_Argument, launch.arguments, self._tables.arguments))
        for name, data in _constants(session, kernel, self.notes):
            self._arguments.append(_Argument(data, self._tables.variables[name]))

        natives = word_tables.array_of(lib.td_argument, [each.native for each in self._arguments])
        has_module = launch.function or cuda_gdb.on_device()
        known = lib.td_known_launch(
            natives,
            self._argument_count,
            len(natives) - self._argument_count,
            self._tables.native_pointees,
            launch.symbol.encode() if has_module and not kernel.has_debug_information else None,
            launch.function,
        )
        room = lib.td_found_use.array(lib.TD_MOST_REACHED + sum(e.word_count for e in natives))
        self._summary = lib.td_uses_of(session.target, known, room)
        self._found = room[: self._summary.count]
        self._words: list[Word] = []
        for found in self._found:
            self._words.append(self._word_of(found))
        self.notes += _notes_on(self._summary)
        #: This says of each name that `resolved` leaves out why it does.
        self.skipped = dict(_dead_or_numbers(kernel, launch, {each.name for each in self._words}))

    def _word_of(self, found: lib.td_found_use) -> Word:
        """Returns the word that holds a use, under its whole name."""
        index, offset = found.use.argument, found.use.offset
        if found.holder == lib.TD_HOLDER_ARGUMENT:
            return self._arguments[index].table.words[found.use.word]
        if found.holder == lib.TD_HOLDER_VARIABLE:
            symbol = self._summary.variables.items[index].name.decode(errors="replace")
            return Word(offset, variable_name(symbol) + f"+{offset}" * bool(offset))
        table, name = self._found[index], self._words[index].name
        if table.pointee:
            word = self._tables.pointees[table.pointee - 1].words[found.use.word]
            element = offset // self._tables.native_pointees[table.pointee - 1].size
            return word._replace(name=f"{name}[{element}]{word.name}")
        if lib.td_format_bytes(table.shape.format) == lib.TD_WORD_BYTES:
            return Word(offset, f"{name}[{offset // lib.TD_WORD_BYTES}]")
        return Word(offset, f"{name}.at{offset}")

    def _reference(self, found: lib.td_found_use, name: str) -> Reference:
        use, is_direct = found.use, found.holder == lib.TD_HOLDER_ARGUMENT
        given = Given(
            use.argument if is_direct and use.argument < self._argument_count else None,
            use.offset,
            certain=use.basis >= lib.TD_BASIS_ADDRESS,
            basis="typed" if use.basis >= lib.TD_BASIS_TYPED else "guessed",
            may_write=found.may_write,
            is_table=found.is_table,
        )
        image = self._arguments[use.argument].images.get(use.offset) if is_direct else None
        if image:
            return image._replace(given=given)
        if use.object == lib.TD_OBJECT_TEXTURE:
            return Reference("handle", use.value, name, given=given)
        return Reference(
            "pointer",
            use.value,
            name,
            None,
            found.size,
            found.shape,
            given=given,
            needs_cuda_memory=True,
        )

    def _why_skipped(self, found: lib.td_found_use, reference: Reference) -> str:
        """Returns why a use cannot be read, or "" if it is to be listed."""
        is_argument = reference.given is not None and reference.given.argument is not None
        if found.lack == lib.TD_LACK_ZERO:
            return "zero"
        if found.lack == lib.TD_LACK_FREED:
            return "its memory has been freed"
        if found.lack and reference.kind == "handle":
            return "not a live texture or surface"
        if found.lack:
            return f"{reference.value:#x} is " * is_argument + "in no CUDA allocation"
        # The plugin has not seen the address of an image, which may be stale in a variable.
        if not is_argument and reference.kind != "handle" and not found.size:
            try:
                self._session.find(reference)
            except Error as error:
                return str(error)
        return ""

    def resolved(self) -> Resolved:
        listed: list[Reference] = []
        for found, word in sorted(zip(self._found, self._words), key=lambda e: e[0].is_table):
            reference = self._reference(found, word.name)
            why = self._why_skipped(found, reference)
            if why:
                self.skipped[word.name] = why
            else:
                listed.append(reference._replace(position=len(listed)))
        names: dict[str, list[str]] = collections.defaultdict(list)
        for name, why in self.skipped.items():
            names[why].append(name)
        notes = [f"skipped {some_of(n, _NAMES_IN_A_NOTE)}: {why}" for why, n in names.items()]
        return Resolved(listed, True, [*notes, *self.notes])


def _dead_or_numbers(kernel: Kernel, launch: Launch, uses: set[str]) -> Iterator[tuple[str, str]]:
    """Yields each parameter that may have lost a handle's typedef and is no use, and why."""
    parameters = kernel.parameters(list(map(len, launch.arguments)))
    for (name, type_, _), data in zip(parameters, launch.arguments):
        if type_ is not None and is_erased_handle(type_) and name not in uses:
            value = int.from_bytes(data, "little")
            if value < lib.TD_HANDLE_LIMIT:
                yield name, "a number, or a handle that is not live" if value else "zero"


def _notes_on(summary: lib.td_uses_summary) -> Iterator[str]:
    bounds = {
        lib.TD_BOUND_DEPTH: f"tables are followed only {lib.TD_DEEPEST_TABLE} deep",
        lib.TD_BOUND_BYTES: f"only a table's first {lib.TD_MOST_TABLE_BYTES >> 10} KiB are read",
        lib.TD_BOUND_SEARCHED: f"only {lib.TD_MOST_SEARCHED} buffers are searched for tables",
        lib.TD_BOUND_REACHED: f"at most {lib.TD_MOST_REACHED} uses in tables are listed",
        lib.TD_BOUND_VARIABLES: f"only {lib.TD_MOST_VARIABLES} variables are searched",
    }
    for bound, words in bounds.items():
        if summary.bounds & bound:
            yield f"the launch may reach more: {words}"
    problems = {
        "not all of the kernel's __constant__ variables were searched": summary.variables_problem,
        "not all of the launch's buffers were searched for tables": summary.tables_problem,
    }
    yield from (f"{what}: {why.decode(errors='replace')}" for what, why in problems.items() if why)


def references(session: Session, launch: Launch) -> Resolved:
    """Returns a reference for each use in the launch, and notes on what was left out.

    The tables come last, since they are seldom pictures.
    """
    return _Uses(session, launch).resolved()


def named(session: Session, launch: Launch | None, text: object) -> Resolved | None:
    """Returns the uses that a TEXTURE names, with their shapes, or None if it is to be evaluated.

    A variable of that name comes first. The name of a struct stands for all that it reaches.
    Without a `launch`, this takes the one at which the program has stopped, if there is one.
    """
    match = _USE_NAME.fullmatch(text.replace(" ", "")) if isinstance(text, str) else None
    if not match or _is_variable(match[1]):
        return None
    if launch is None:
        try:
            launch = current(session)
        except (Error, gdb.error):
            return None
    uses = _Uses(session, launch)
    listed, _, notes = uses.resolved()
    # A buffer's shape may depend on the others, so all are shaped.
    listed = Shapes().shaped(session, launch, listed)
    name = match[0]
    whole = [each for each in listed if each.name == name]
    parts = [each for each in listed if _is_part_of(each, name)]
    if whole or parts:
        found = [each._replace(position=i) for i, each in enumerate(whole or parts)]
        return Resolved(found, not whole and len(found) > 1, [] if whole else notes)
    if name in uses.skipped:
        raise Error(f"cannot read {name}: {uses.skipped[name]}")
    if re.fullmatch(r"arg\d+", match[1]):
        names = some_of([each.name for each in listed], _NAMES_IN_AN_ERROR) or "none"
        raise Error(f"the launch has no texture, surface or buffer called {name}; it has {names}")
    return None


def _is_part_of(reference: Reference, name: str) -> bool:
    """Whether a use is reached through `name`. `arg2` also serves if that has a name of its own."""
    if reference.given and name == f"arg{reference.given.argument}":
        return True
    return reference.name.startswith((f"{name}.", f"{name}+", f"{name}["))


def _is_variable(name: str) -> bool:
    try:
        symbol, is_member_of_this = gdb.lookup_symbol(name)
    except (gdb.error, RuntimeError):  # There is no frame.
        return True
    return is_member_of_this or bool(symbol and (symbol.is_variable or symbol.is_argument))


def _constants(session: Session, kernel: Kernel, notes: list[str]) -> Iterator[tuple[str, bytes]]:
    """Yields the __constant__ variables of the kernel's file that could hold a handle or address.

    Each comes as its name and bytes. One that cannot be read adds a line to `notes`.
    """
    for symbol in kernel.variables:
        try:
            value = symbol.value()
            size, data = value.type.sizeof, None
            if space_of(buffers.innermost(value.type)) == "constant" and cuda_gdb.on_device():
                data = kernel_memory.bytes_at("constant", int(value.address or 0), size)
            elif device_variables.is_constant(value, symbol.name):
                real = device_variables.real(value, symbol.name)
                if real is not None:
                    data = session.device_bytes(int(real.address or 0), size)
        except (Error, gdb.error) as error:
            notes.append(f"{symbol.print_name} was not searched: {error}")
            continue
        if data:
            yield symbol.print_name, data
