"""From what the user typed to values and texture references, without running the program."""

from .evaluation import evaluate, refuse_changes
from .resolution import Resolved, data_reference, references
from .scope import variables_by_handle

__all__ = [
    "Resolved",
    "data_reference",
    "evaluate",
    "references",
    "refuse_changes",
    "variables_by_handle",
]
