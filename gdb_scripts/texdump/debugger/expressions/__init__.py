"""Turns what the user typed into values and texture references, without running the program.

evaluation.py gives the value of an expression, and resolution.py finds the textures that the value
holds or points to. The other modules serve those two.
"""

from ...language.reader import Reader
from .buffers import Reading
from .evaluation import corrected, evaluate, explained, number, numbers, refuse_changes
from .resolution import Resolved, data_reference, references
from .scope import variables_by_handle

#: This reads the values of options, and evaluates their numbers in the selected frame.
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
