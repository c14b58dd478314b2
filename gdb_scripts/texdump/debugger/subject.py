"""Opens the textures that a command names, which are called its subject.

A command enters `opened` with its request, and then works on one texture or on each of them. The
subject gathers the notes and the failures, which are reported when the work is done.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from typing import Callable, Iterator, TypeVar

from ..errors import Error
from ..language.request import Request
from ..native import lib
from ..native.texture import Reference, Texture
from ..text import output, shapes
from ..text.words import some_of
from . import expressions
from .expressions.resolution import Described
from .history import journal
from .kernel import arguments, launch
from .kernel.launch import Launch
from .kernel.shapes import Shapes
from .kernel.step import Step
from .session import Session, open_session

_Result = TypeVar("_Result")
#: A watch gives one of these for --args, since it knows more of a launch than one stop shows.
Uses = Callable[[Session], expressions.Resolved]
_FAILURES_LISTED = 8


#: These are the fields of a selection that read the bytes in another way.
_RESHAPING = ("format", "size_axes", "size", "pitch", "unpadded", "order", "matrix")
_NAMES_LISTED = 3


class Subject:
    """The textures that a command's TEXTURE argument names.

    Without that argument, they are the textures of a launch, or else all the live ones.
    """

    def __init__(
        self,
        session: Session,
        request: Request,
        given: Launch | None = None,
        uses: Uses | None = None,
    ) -> None:
        self.session, self._request = session, request
        #: The names of the textures that have failed, by the error's text.
        self._failures: dict[str, list[str]] = collections.defaultdict(list)
        self.launch = given or (launch.current(session) if request.of_launch else None)
        #: If the subject is every live texture, these are the open textures, with no part selected.
        self.listed = session.all() if request.texture is None and not request.of_launch else []
        if request.texture is None and request.field:
            raise Error("--field is for a buffer of structs, not for textures")
        if self.launch and request.of_launch:
            resolved = (
                uses(session) if uses else Step(session, self.launch, Shapes()).as_they_are(session)
            )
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
            self._notes += [*self.launch.notes, *(each["message"] for each in self.launch.races)]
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
        reference, selection = self._as_asked(reference)
        if self.listed:
            texture = self.listed[reference.position or 0]
        else:
            with journal.explaining(self.session.target, reference):
                texture = self.session.find(reference)
            self._notes += journal.notes_for(self.session.target, texture)
        texture.place_of = functools.partial(journal.place_of, self.session.target)
        texture.kernel_of = functools.partial(journal.kernel_of, self.session.target)
        self._notes += filter(None, [reference.doubt])
        lib.td_texture_select(texture.native, selection)
        return texture

    def _as_asked(self, reference: Reference) -> tuple[Reference, lib.td_selection]:
        """Applies --size, --as and the like to a launch's use.

        With --args, they are only for the buffers whose shape is not known for sure.
        """
        selection = self._request.selection
        if not reference.given or not lib.td_selection_reshapes(selection):
            return reference, selection
        if reference.shape_from == "none" or shapes.is_inferred(reference.shape_from):
            if selection.size_axes and reference.typed:
                element = lib.td_typed(format=reference.typed.format)
                reference = reference._replace(
                    typed=element, size=None, shape_from="option", doubt="", kept=None
                )
        elif self._request.of_launch:
            plain = lib.td_selection()
            selection = selection.copy(**{name: getattr(plain, name) for name in _RESHAPING})
        return reference, selection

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
            raise Error(
                "the program has no live texture or surface objects at this stop; "
                "--kernel NAME dumps at each launch, and so sees those that last only for one"
            )

    def each(self, work: Callable[[Texture], _Result]) -> list[_Result]:
        """Works on every texture. Failures among many are raised together when `opened` ends."""
        results = []
        for reference in self.references:
            try:
                results.append(work(self.open(reference)))
            except Error as error:
                if not self.many:
                    raise
                self._failures[str(error)].append(reference.name)
        return results

    def raise_failures(self) -> None:
        if not self._failures:
            return
        causes = [
            f"{some_of(names, _NAMES_LISTED)}: {why}" for why, names in self._failures.items()
        ]
        listed = causes[:_FAILURES_LISTED]
        if len(causes) > len(listed):
            listed.append(f"and {len(causes) - len(listed)} more")
        count = f"{sum(map(len, self._failures.values()))} of {len(self.references)}"
        raise Error(f"{count} textures failed: " + " | ".join(listed))


@contextlib.contextmanager
def opened(
    request: Request, quiet: bool = False, given: Launch | None = None, uses: Uses | None = None
) -> Iterator[Subject]:
    """Opens a session and gives the subject. Afterwards it prints the notes, unless `quiet`.

    `given` is the launch that a watch has stopped at, if there is one.
    """
    with open_session(request.route) as session:
        subject = Subject(session, request, given, uses)
        yield subject
        if not quiet:
            output.say_notes(subject.notes)
        subject.raise_failures()
