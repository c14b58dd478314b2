"""A child process whose output is read against deadlines."""

import contextlib
import os
import select
import signal
import subprocess
import time

#: Seconds that any one wait may take.
TIMEOUT = float(os.environ.get("TEXDUMP_TEST_TIMEOUT", "120"))

# A child inherits an ignored signal, as under nohup or `&`, but not a handler.
for _number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
    if signal.getsignal(_number) == signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


def resident_bytes(pid):
    with open(f"/proc/{pid}/statm") as file:
        return int(file.read().split()[1]) * 4096


def _fields(pid):
    with open(f"/proc/{pid}/stat") as file:
        return file.read().rpartition(")")[2].split()


def await_state(pid, states, lasting=0):
    """Waits for one of these letters of ps, and checks that the process keeps it for a while."""
    deadline = time.monotonic() + TIMEOUT
    while _fields(pid)[0] not in states:
        assert time.monotonic() < deadline, f"process {pid} does not reach the state {states}"
        time.sleep(0.01)
    time.sleep(lasting)
    assert _fields(pid)[0] in states


def await_end(pid):
    """Waits until a process that is not our child has ended, whether or not it is collected."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        await_state(pid, "ZX")


def status_of_zombie(pid):
    """The wait status of a process that is ending, or None if its tracer has collected it."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        await_state(pid, "Z")
        return int(_fields(pid)[-1])
    return None


class Process:
    def __init__(self, command, env, cwd):
        self.transcript = ""
        self._unread = b""
        self._popen = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            env={**os.environ, **env},
            cwd=cwd,
            start_new_session=True,
        )
        self.pid = self._popen.pid

    @property
    def status(self):
        """None until it has ended."""
        return self._popen.poll()

    def write(self, text):
        self._popen.stdin.write(text.encode())

    def end_input(self):
        self._popen.stdin.close()

    def read_until(self, text, timeout=None):
        """Returns the output before `text`, and consumes both."""
        deadline = time.monotonic() + (timeout or TIMEOUT)
        while text.encode() not in self._unread:
            assert self._read_more(deadline), f"the process ended before printing {text!r}"
        before, _, self._unread = self._unread.partition(text.encode())
        return before.decode(errors="replace")

    def wait_for(self, text, timeout=None):
        """As read_until, but consumes nothing."""
        before = self.read_until(text, timeout)
        self._unread = (before + text).encode() + self._unread

    def wait(self, timeout=None):
        """Reads to the end and returns the exit status."""
        deadline = time.monotonic() + (timeout or TIMEOUT)
        while self._read_more(deadline):
            pass
        return self._popen.wait(TIMEOUT)

    def last_output(self):
        """Reads what is waiting to be read, and returns the end of the transcript."""
        if select.select([self._popen.stdout], [], [], 0)[0]:
            self._read_more(time.monotonic() + TIMEOUT)
        return self.transcript[-2000:]

    def _read_more(self, deadline):
        left = max(deadline - time.monotonic(), 0)
        ready, _, _ = select.select([self._popen.stdout], [], [], left)
        assert ready and left, f"timed out; the last output was:\n{self.transcript[-2000:]}"
        chunk = os.read(self._popen.stdout.fileno(), 1 << 16)
        self._unread += chunk
        self.transcript += chunk.decode(errors="replace")
        return bool(chunk)

    def close(self, grace=0):
        """Ends the input, and after `grace` seconds the process and its group."""
        self.end_input()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._popen.wait(grace)
        if self.status is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._popen.wait(TIMEOUT)
        self._popen.stdout.close()
