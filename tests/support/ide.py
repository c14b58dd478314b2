"""Drives a debugger through GDB/MI, and reads its records."""

import re

from .process import Process


class Ide:
    """Drives GDB/MI as VS Code does: console commands go through -interpreter-exec."""

    def __init__(self, debugger, env):
        command = [debugger.name, "-q", "-nx", "--interpreter=mi"]
        self.process = debugger.process = Process(command, env, debugger.directory)
        self.token = 0

    def send(self, command, until="^done"):
        self.token += 1
        self.process.write(f"{self.token}{command}\n")
        records = self.process.read_until(f"{self.token}^") + "^" + self.process.read_until("\n")
        if until not in records:
            assert "^error" not in records, records
            records += self.process.read_until(until) + until + self.process.read_until("\n")
        return records

    def console(self, command, until="^done"):
        quoted = command.replace("\\", "\\\\").replace('"', '\\"')
        return self.send(f'-interpreter-exec console "{quoted}"', until)


def console_text(records):
    texts = re.findall(r'^~"(.*)"$', records, re.MULTILINE)
    return (
        "".join(texts)
        .replace("\\e", "\\033")
        .encode()
        .decode("unicode_escape")
        .encode("latin-1")
        .decode()
    )
