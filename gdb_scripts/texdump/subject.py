"""Opens the textures that a command's arguments name."""

from __future__ import annotations

import contextlib
from typing import Callable, Iterator, TypeVar

from . import expressions, output
from .arguments import Arguments
from .errors import Error
from .request import Reference
from .session import Session, open_session
from .texture import Texture

_Result = TypeVar("_Result")
_FAILURES_LISTED = 8


class Subject:
    """What TEXTURE names. Without a TEXTURE, that is every live texture."""

    def __init__(self, session: Session, arguments: Arguments) -> None:
        self.session = session
        self._arguments = arguments
        self._opened: dict[Reference, Texture] = {}
        self._failures: list[str] = []
        self.references: list[Reference] = []
        #: A container, a struct or --all, even if it holds one texture.
        self.many = True
        self._notes: list[str] = []
        if arguments.texture is not None:
            resolved = expressions.references(arguments.texture, arguments.kind)
            self.references, self.many = resolved.references, resolved.many
            self._notes = list(resolved.notes)
            return
        reinterpreted = arguments.reinterpretation.given
        for position, texture in enumerate(session.textures()):
            self.references.append(texture.reference._replace(position=position))
            if not reinterpreted:
                self._opened[self.references[-1]] = texture

    @property
    def notes(self) -> list[str]:
        """Under --json they are not printed, so put them in the JSON, after the work."""
        return list(dict.fromkeys([*self._notes, *self.session.notes]))

    def open(self, reference: Reference) -> Texture:
        texture = self._opened.get(reference)
        return texture or self.session.open(reference, self._arguments.reinterpretation)

    def one(self) -> Texture:
        """The texture, for work that takes only one."""
        self.require_some()
        if len(self.references) > 1:
            raise Error(
                f"'{self._arguments.texture}' holds {len(self.references)} textures; "
                f"name one, such as {self.references[0].name}"
            )
        return self.open(self.references[0])

    def require_some(self) -> None:
        if self.references:
            return
        if self._arguments.texture is None:
            raise Error("the program has no live texture or surface objects at this stop")
        raise Error(f"'{self._arguments.texture}' holds no textures at this stop")

    def each(self, work: Callable[[Texture, Reference], _Result]) -> list[_Result]:
        """Works on every texture. Failures among many are raised together when `opened` ends."""
        results = []
        for reference in self.references:
            try:
                results.append(work(self.open(reference), reference))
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
def opened(arguments: Arguments, quiet: bool = False) -> Iterator[Subject]:
    """Opens a session. After the work it prints the notes, unless `quiet` or --json is given."""
    with open_session(arguments.route) as session:
        subject = Subject(session, arguments)
        yield subject
        if not (quiet or arguments.json):
            output.say_notes(subject.notes)
        subject.raise_failures()
