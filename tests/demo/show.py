"""show.py FOLDER: runs demo.gdb's commands in the gallery, then `texdump check` and `trace`."""

import os
import subprocess
import sys
from pathlib import Path

from support import machine

#: These are the shell's commands, each with the status that it is meant to have.
COMMANDS = (
    ("texdump check --suppress leaked -- ./lifetimes", 0),
    ("texdump trace --out good -- ./stages", 0),
    ("texdump trace --out bad --against good -- ./stages --bug twice", 1),
)
PROGRAMS = {
    "texdump": machine.BUILD / "texdump",
    "./lifetimes": machine.program("lifetimes"),
    "./stages": machine.BUILD / "tests/demo/stages",
}


def in_gdb(folder, variables):
    script = [f"source {machine.LOADER}", "set print thread-events off", "break render", "run"]
    for command in Path(__file__).with_name("demo.gdb").read_text().splitlines():
        script += [rf"echo \n(gdb) {command}\n", command]
    script += [r"echo \n(gdb) continue\n", "continue", "quit $_exitcode"]
    # A script, unlike -ex, ends at the first command that fails.
    script_file = folder / ".commands.gdb"
    script_file.write_text("\n".join(script) + "\n")
    gallery = machine.BUILD / "tests/demo/gallery"
    command = ["gdb", "-q", "-nx", "-batch", "-x", script_file.name, gallery]
    status = subprocess.call(command, cwd=folder, env=variables)
    script_file.unlink()
    return status


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    if not machine.has_gpu():
        print("There is no GPU here, so the demo runs on the tests' stand-in for the CUDA driver.")
    sys.stdout.flush()
    variables = {**os.environ, **machine.driver_environment(), "DEBUGINFOD_URLS": ""}
    status = in_gdb(folder, variables)
    if status:
        return status
    variables.update(machine.driver_with_records())
    for line, meant in COMMANDS:
        print(f"\n$ {line}", flush=True)
        command = [PROGRAMS.get(word, word) for word in line.split()]
        status = subprocess.call(command, cwd=folder, env=variables)
        if status != meant:
            return status or 1
    print(f"\nThe pictures are in {folder}. Open gallery.html and bad/index.html there.")
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
