"""Defines the settings behind `set texdump ...` and `show texdump ...`, and holds their values."""

from __future__ import annotations

from typing import Any, Callable, NamedTuple

import gdb

from ..errors import Error
from .failures import one_line_errors


class Setting(NamedTuple):
    name: str
    #: The form of its value, as the usage line shows it.
    form: str
    #: What it controls, in words that can follow "Set" and "Show".
    subject: str
    help: str
    default: str
    #: The name of the method of Reader that parses its value.
    reader: str = ""
    #: The format specification with which its value is kept and shown.
    spec: str = ""
    choices: tuple[str, ...] = ()


SETTINGS = (
    Setting(
        "device",
        "N|auto",
        "the GPU on which texdump looks for textures",
        "The default for --device.",
        "auto",
        "device",
    ),
    Setting(
        "context",
        "C|auto",
        "the CUDA context in which texdump looks for textures",
        "The default for --context. The expression is evaluated when it is set.",
        "auto",
        "wide",
        "#x",
    ),
    Setting(
        "timeout",
        "SECONDS",
        "how many seconds texdump waits for the program or the GPU",
        "The default for --timeout.",
        "10",
        "seconds",
        "g",
    ),
    Setting(
        "agent-path",
        "PATH",
        "the path of texdump's agent on a remote target",
        "Under gdbserver, where libtexdump_agent.so is on the target.",
        "",
    ),
    Setting(
        "read",
        "auto|copy|debugger",
        "how texdump reads stored bytes",
        "With copy the driver copies them. With debugger cuda-gdb reads device memory, and no\n"
        "call is made into the program. "
        "With auto texdump chooses at each stop.",
        "auto",
        choices=("auto", "copy", "debugger"),
    ),
    Setting(
        "record",
        "on|off",
        "whether texdump records the program's calls to CUDA",
        "It takes effect at the next `run`. It starts on under `texdump gdb` and\n"
        "`texdump cuda-gdb`. texhistory shows the recording.",
        "off",
        choices=("on", "off"),
    ),
)

_current = {setting.name: setting.default for setting in SETTINGS}


def device() -> int | None:
    return None if _current["device"] == "auto" else int(_current["device"])


def context() -> int | None:
    return None if _current["context"] == "auto" else int(_current["context"], 16)


def timeout() -> float:
    return float(_current["timeout"])


def agent_path() -> str:
    return _current["agent-path"]


def read_route() -> str:
    """Returns the value of `set texdump read`: "auto", "copy" or "debugger"."""
    return _current["read"]


class _Parameter(gdb.Parameter):
    def __init__(self, setting: Setting, evaluate: Callable[[str], float]) -> None:
        self._setting, self._evaluate = setting, evaluate
        self.set_doc = f"Set {setting.subject}."
        self.show_doc = f"Show {setting.subject}."
        self.__doc__ = f"Usage: set texdump {setting.name} {setting.form}\n{setting.help}"
        kind: tuple[Any, ...] = (gdb.PARAM_STRING_NOESCAPE,)
        if setting.choices:
            kind = (gdb.PARAM_ENUM, setting.choices)
        super().__init__(f"texdump {setting.name}", gdb.COMMAND_DATA, *kind)
        self.value = setting.default

    def get_set_string(self) -> str:
        from ..language.reader import Reader

        setting, text = self._setting, str(self.value).strip()
        try:
            with one_line_errors():
                if setting.name == "record":
                    from .record_setting import switch

                    switch(text == "on")
                if text in ("", setting.default):
                    _current[setting.name] = setting.default
                else:
                    read = getattr(Reader(self._evaluate), setting.reader, str)
                    _current[setting.name] = format(read(text), setting.spec)
        except Error as error:
            raise Error(f"set texdump {setting.name} {text}: {error}") from None
        finally:
            self.value = _current[setting.name]
        return ""

    def get_show_string(self, svalue: str) -> str:
        subject = self._setting.subject
        return f"{subject[0].upper()}{subject[1:]}: {svalue or 'not set'}."


class _Prefix(gdb.Command):
    def __init__(self, verb: str) -> None:
        self._verb = verb
        self.__doc__ = f"{verb.capitalize()} texdump's settings."
        super().__init__(f"{verb} texdump", gdb.COMMAND_DATA, gdb.COMPLETE_NONE, True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if self._verb == "show" and not argument:
            for setting in SETTINGS:
                gdb.execute(f"show texdump {setting.name}")
            return
        # gdb takes "set tex = 1" for an abbreviation of this prefix.
        hint = "; to assign to a variable, use 'set var'" if "=" in argument else ""
        raise Error(f"texdump's settings are {', '.join(_current)}{hint}")


def register(evaluate: Callable[[str], float]) -> None:
    _Prefix("set")
    _Prefix("show")
    for setting in SETTINGS:
        _Parameter(setting, evaluate)
