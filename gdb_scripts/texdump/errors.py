"""Defines the one exception that users see, whether the failure began in Python or in C."""

try:
    from gdb import GdbError as _Base
except ImportError:
    # The shell program, and the layers that need no debugger, also run outside one.
    _Base = Exception  # type: ignore[assignment,misc]


class Error(_Base):
    """A failure, as one line that names the cause and what to do.

    gdb prints it without a traceback, because it derives from `gdb.GdbError`.
    """

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        #: The plugin's `enum td_code` for the failure, or 0 if it has none.
        self.code = code
