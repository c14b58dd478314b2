"""The one kind of failure that users see."""

try:
    from gdb import GdbError as _Base
except ImportError:  # outside a debugger: the shell program, and the layers that need none
    _Base = Exception  # type: ignore[assignment,misc]


class Error(_Base):
    """One line that names the cause and what to do. gdb prints it without a traceback."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        #: The plugin's `enum td_code`, or 0.
        self.code = code
