"""Opens the textures that a command names, which are called its subject.

A command enters `opened` with its request, and then works on one texture or on each of them. The
subject gathers the notes and the failures, which are reported when the work is done.
"""

from __future__ import annotations

import collections
import contextlib
from typing import Callable, Iterator, TypeVar

from ..errors import Error
from ..language.request import Request
from ..native import lib
from ..native.texture import Reference, Texture
from ..text import output
from . import expressions
from .expressions.resolution import Described
from .history import journal
from .kernel import arguments, launch
from .kernel.declaration import kernel_named
from .kernel.launch import Launch
from .kernel.shapes import Shapes
from .session import Session, open_session

_Result = TypeVar("_Result")
_FAILURES_LISTED = 8


def _references_of(session: Session, given: Launch) -> expressions.Resolved:
    """Returns the uses of a launch. Those of a whole graph are its kernels', each once."""
    if not given.members:
        resolved = arguments.references(session, given)
        return resolved._replace(references=Shapes().shaped(session, given, resolved.references))
    found: dict[tuple[str, int], Reference] = {}
    notes: list[str] = []
    seen: collections.Counter[str] = collections.Counter()
    for member in given.members:
        kernel = kernel_named(member.symbol).name
        seen[kernel] += 1
        label = f"{kernel}#{seen[kernel]}" if seen[kernel] > 1 else kernel
        resolved = _references_of(session, member)
        notes += (f"{label}: {note}" for note in resolved.notes)
        for each in resolved.references:
            key = (each.kind, each.value)
            named = each._replace(name=f"{label}.{each.name}", position=len(found))
            first = found.setdefault(key, named)
            if first.given and each.given and each.given.may_write:
                found[key] = first._replace(given=first.given._replace(may_write=True))
    return expressions.Resolved(list(found.values()), True, notes)


class Subject:
    """The textures that a command's TEXTURE argument names.

    Without that argument, they are the textures of a launch, or else all the live ones.
    """

    def __init__(self, session: Session, request: Request, given: Launch | None = None) -> None:
        self.session, self._request = session, request
        self._failures: list[str] = []
        self.launch = given or (launch.current(session) if request.of_launch else None)
        #: If the subject is every live texture, these are the open textures, with no part selected.
        self.listed = session.all() if request.texture is None and not request.of_launch else []
        if request.texture is None and request.field:
            raise Error("--field is for a buffer of structs, not for textures")
        if self.launch and request.of_launch:
            resolved = _references_of(session, self.launch)
        elif request.texture is None:
            resolved = expressions.Resolved([each.reference for each in self.listed], True, [])
        else:
            how = request.selection
            format_ = how.format if how.format.channels else None
            reading = expressions.Reading(format_, request.field, how.size_axes > 0)
            with journal.explaining(session.target, None):
                named = arguments.named(session, self.launch, request.texture)
                resolved = named or expressions.references(request.texture, request.kind, reading)
        self.references, self.many, self._notes = resolved
        if self.launch:
            self._notes += [*self.launch.notes, *self.launch.races]
        self.descriptor = resolved.descriptor if isinstance(resolved, Described) else None

    @property
    def notes(self) -> list[str]:
        """The notes from the work that has been done so far, each given once."""
        return list(dict.fromkeys([*self._notes, *self.session.notes]))

    def add_note(self, note: str) -> None:
        self._notes.append(note)

    def open(self, reference: Reference) -> Texture:
        """Finds a texture, and selects the part of it that the request asks for."""
        if self.descriptor and not reference.value:
            raise Error(f"{reference.name} names no memory: stop after it has been filled in")
        if self.listed:
            texture = self.listed[reference.position or 0]
        else:
            with journal.explaining(self.session.target, reference):
                texture = self.session.find(reference)
            self._notes += journal.notes_for(self.session.target, texture)
        self._notes += filter(None, [reference.doubt])
        lib.td_texture_select(texture.native, self._request.selection)
        return texture

    def one(self) -> Texture:
        """Opens the only texture, for work that cannot take several."""
        self.require_some()
        if len(self.references) > 1:
            raise Error(
                f"'{self._request.texture}' holds {len(self.references)} textures; "
                f"name one, such as {self.references[0].name}"
            )
        return self.open(self.references[0])

    def require_some(self) -> None:
        if not self.references and self._request.of_launch:
            why = "".join(f"; {note}" for note in self._notes)
            raise Error(f"the launch was given no texture, surface or CUDA buffer{why}")
        if not self.references:
            raise Error("the program has no live texture or surface objects at this stop")

    def each(self, work: Callable[[Texture], _Result]) -> list[_Result]:
        """Works on every texture. Failures among many are raised together when `opened` ends."""
        results = []
        for reference in self.references:
            try:
                results.append(work(self.open(reference)))
            except Error as error:
                if not self.many:
                    raise
                self._failures.append(f"{reference.name}: {error}")
        return results

    def raise_failures(self) -> None:
        if not self._failures:
            return
        listed = self._failures[:_FAILURES_LISTED]
        if len(self._failures) > len(listed):
            listed.append(f"and {len(self._failures) - len(listed)} more")
        count = f"{len(self._failures)} of {len(self.references)}"
        raise Error(f"{count} textures failed: " + " | ".join(listed))


@contextlib.contextmanager
def opened(request: Request, quiet: bool = False, given: Launch | None = None) -> Iterator[Subject]:
    """Opens a session and gives the subject. Afterwards it prints the notes, unless `quiet`.

    `given` is the launch that a watch has stopped at, if there is one.
    """
    with open_session(request.route) as session:
        subject = Subject(session, request, given)
        yield subject
        if not quiet:
            output.say_notes(subject.notes)
        subject.raise_failures()
