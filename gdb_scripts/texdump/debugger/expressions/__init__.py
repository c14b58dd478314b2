"""From what the user typed to values and texture references, without running the program."""

from ...language.reader import Reader
from .buffers import Reading
from .evaluation import corrected, evaluate, explained, number, numbers, refuse_changes
from .resolution import Resolved, data_reference, references
from .scope import variables_by_handle

#: Reads options, with numbers evaluated where the user stands.
READ = Reader(number, numbers)

__all__ = [
    "READ",
    "Reading",
    "Resolved",
    "corrected",
    "data_reference",
    "evaluate",
    "explained",
    "references",
    "refuse_changes",
    "variables_by_handle",
]
