"""Drives one gdb or cuda-gdb, with texdump loaded, a command at a time."""

import json
import os
import re
import shlex
import signal
import textwrap

from . import machine
from .process import Process, status_of_zombie
from .scene import write_scene

#: texdump says this when it keeps cuda-gdb's crash at exit from killing the program.
CRASH_AT_EXIT = "note: that crash is in cuda-gdb's own library"
_PROMPT = "(texdump-test-prompt)"
_DONE = "(texdump-test-done)\n"
_FAILED = re.compile(r"\S*\.command\.gdb:\d+: Error in sourced command file:\n")
_TRACEBACK = re.compile(
    r"Traceback \(most recent|Python Exception|Error occurred in Python|internal error in texdump"
)
_DRIVER_WARNING = re.compile(r"(?i)(cuda (driver|runtime|api) |warning: cuda ).*error.*")
_SETTINGS = ("confirm off", "pagination off", "width 0", "editing off", "style enabled off")


class Debugger:
    """Nothing runs until `load`, `start`, `scene`, `attach` or `launch`.

    The debugger and the program work in `directory`, so relative file names land there.
    """

    def __init__(self, name, directory, standin=False, loader=machine.LOADER):
        self.name = name
        self.directory = directory
        self.loader = loader
        self.on_gpu = machine.has_gpu() and not standin
        self.program_env = machine.driver_environment(standin)
        self.process = None
        self.attached = None

    @property
    def transcript(self):
        text = "".join(part.transcript for part in (self.process, self.attached) if part)
        return text.replace(_PROMPT, "").replace(_DONE, "")

    def launch(self, env=None, options=()):
        """Starts the debugger alone. `env` adds to its own environment."""
        command = [self.name, "-q", "-nx", *options]
        for setting in (*_SETTINGS, f"prompt {_PROMPT}"):
            command += ["-iex", f"set {setting}"]
        self.process = Process(command, {"DEBUGINFOD_URLS": "", **(env or {})}, self.directory)
        self.process.read_until(_PROMPT)
        if self.loader:
            self.run(f"source {self.loader}")
        return self

    def load(self, program, *arguments, env=None):
        """Prepares `run`. `env` adds to the program's environment."""
        if not self.process:
            self.launch()
        variables = {**self.program_env, **(env or {})}
        lines = [f'file "{machine.program(program)}"']
        lines += [f"set args {shlex.join(map(str, arguments))} </dev/null"]
        lines += [f"set environment {name}={value}" for name, value in variables.items()]
        self.run("\n".join(lines))
        return self

    def start(self, program, *arguments, at="ready", env=None):
        """Runs the program to a temporary breakpoint."""
        self.load(program, *arguments, env=env)
        output = self.run(f"set breakpoint pending on\ntbreak {at}\nrun")
        assert self.eval("gdb.selected_inferior().pid"), f"never reached {at}:\n{output}"
        return self

    def scene(self, textures, *arguments, program="scene", **options):
        """Starts a program whose first argument is a scene file of these textures."""
        path = write_scene(self.directory / ".scene", textures)
        return self.start(program, path, *arguments, **options)

    def attach(self, program, *arguments, env=None):
        """Starts a program that calls wait_for_debugger(), and attaches to it there."""
        command = [machine.program(program), *arguments]
        self.attached = Process(command, {**self.program_env, **(env or {})}, self.directory)
        self.attached.read_until("waiting\n")
        if not self.process:
            self.launch()
        self.run(f"attach {self.attached.pid}")
        return self

    def send(self, commands):
        """Starts one or more lines of commands; `wait` ends them.

        They go through a script, since only there can an error be told from other output.
        """
        commands = textwrap.dedent(commands).strip("\n")
        script = self.directory / ".command.gdb"
        script.write_text(f"{commands}\necho {_DONE.strip()}\\n\n")
        self.process.transcript += f"(gdb) {commands}\n"
        self.process.write(f"source {script}\n")

    def wait(self, timeout=None):
        """Returns the output of what was sent, and its error or None."""
        output = self.process.read_until(_PROMPT, timeout)
        assert not _TRACEBACK.search(output), f"Python raised:\n{output}"
        if _DONE in output:
            return output.replace(_DONE, ""), None
        *before, error = _FAILED.split(output)
        return "".join(before), error.strip()

    def attempt(self, commands, timeout=None):
        self.send(commands)
        return self.wait(timeout)

    def run(self, commands, timeout=None):
        """Returns the output of commands that must succeed."""
        output, error = self.attempt(commands, timeout)
        assert error is None, f"`{commands}` failed: {error}"
        return output

    def fails(self, commands, timeout=None):
        """Returns the error of commands that must fail with one line."""
        output, error = self.attempt(commands, timeout)
        assert error is not None, f"`{commands}` succeeded:\n{output}"
        assert error and "\n" not in error, f"`{commands}` did not fail with one line:\n{error}"
        return error

    def type(self, line, timeout=None):
        """Types one line at the prompt itself, and returns its output, errors included."""
        self.process.transcript += f"(gdb) {line}\n"
        self.process.write(line + "\n")
        return self.process.read_until(_PROMPT, timeout)

    def interrupt(self, after=None):
        """Presses Ctrl-C during what was sent, once `after` is printed. Returns as `wait` does."""
        if after:
            self.process.wait_for(after)
        os.kill(self.process.pid, signal.SIGINT)
        return self.wait()

    def python(self, code):
        """Runs statements in the debugger's Python, and returns what they print."""
        return self.run(f"python exec({textwrap.dedent(code)!r})")

    def eval(self, expression):
        """The value of a Python expression in the debugger, by way of JSON."""
        output = self.python(f"import json; print('=>', json.dumps({expression}))")
        return json.loads(output.rpartition("=> ")[2].splitlines()[0])

    def value(self, expression):
        """The value of an integer expression of the program's."""
        return self.eval(f"int(gdb.parse_and_eval({expression!r}))")

    def hit_counts(self):
        """Of the breakpoints that the user sees."""
        return self.eval("[each.hit_count for each in gdb.breakpoints() if each.visible]")

    def json(self, command):
        """The first line of a command's output that starts a JSON object or list, decoded."""
        output = self.run(command)
        start = re.search(r'^(\{|\[\s*[]{"])', output, re.MULTILINE)
        assert start, f"`{command}` printed no JSON:\n{output}"
        return json.JSONDecoder().raw_decode(output, start.start())[0]

    def run_to_exit(self, commands="continue", timeout=None):
        """Returns the output of commands during which the program must exit with 0."""
        output, error = self.attempt(commands, timeout)
        if error == "Couldn't get registers: No such process.":
            # gdb has tripped over one thread of the dying program, and may never see its end.
            # From then on it ends every command with that error.
            output += self.type("python print('=>', gdb.selected_inferior().pid)")
            pid = int(re.findall(r"=> (\d+)", output)[-1])
            if pid:
                # If gdb has collected the status and dropped it, the program's verdict is left.
                status = status_of_zombie(pid)
                is_well = "OK" in output.splitlines() if status is None else status == 0
                assert is_well, f"the program did not exit with 0:\n{output}"
                return output
        else:
            assert error is None, f"the program could not go on: {error}"
        if CRASH_AT_EXIT in output and "[Inferior " not in output:
            # texdump resumes the program once the debugger is back at its prompt.
            output += self.process.read_until("[Inferior ", timeout) + self.process.read_until("\n")
        assert "exited normally" in output, f"the program did not exit with 0:\n{output}"
        return output

    def finish(self, commands="delete\ncontinue", timeout=None):
        """Lets the program end, and checks that it ends well. Returns that last output."""
        if self.attached:
            self.attached.end_input()
        output = self.run_to_exit(commands, timeout)
        if self.attached:
            assert self.attached.wait() == 0
        self.check_ending()
        return output

    def check_ending(self):
        """For a program that has ended: it printed its OK line, and the driver never warned."""
        assert re.search(r"(?<![A-Z])OK\b", self.transcript, re.MULTILINE), "no OK line"
        warning = _DRIVER_WARNING.search(self.transcript)
        assert not warning, f"the debugger reported a driver error: {warning.group()}"

    def close(self):
        """Returns the debugger's own exit status."""
        if self.process:
            self.process.close(grace=30)
        if self.attached:
            self.attached.close()
        return self.process and self.process.status
