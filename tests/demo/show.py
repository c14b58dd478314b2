"""show.py FOLDER: runs demo.gdb's commands in the gallery program, and then `texdump check`."""

import os
import subprocess
import sys
from pathlib import Path

from support import machine


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    if not machine.has_gpu():
        print("There is no GPU here, so the demo runs on the tests' stand-in for the CUDA driver.")
    script = [f"source {machine.LOADER}", "set print thread-events off", "break render", "run"]
    for command in Path(__file__).with_name("demo.gdb").read_text().splitlines():
        script += [rf"echo \n(gdb) {command}\n", command]
    script += [r"echo \n(gdb) continue\n", "continue", "quit $_exitcode"]
    # A script, unlike -ex, ends at the first command that fails.
    script_file = folder / ".commands.gdb"
    script_file.write_text("\n".join(script) + "\n")
    sys.stdout.flush()
    variables = {**os.environ, **machine.driver_environment(), "DEBUGINFOD_URLS": ""}
    status = subprocess.call(
        [
            "gdb",
            "-q",
            "-nx",
            "-batch",
            "-x",
            script_file.name,
            machine.BUILD / "tests/demo/gallery",
        ],
        cwd=folder,
        env=variables,
    )
    script_file.unlink()
    if status == 0:
        print("\n$ texdump check --suppress leaked -- ./lifetimes", flush=True)
        command = [machine.BUILD / "texdump", "check", "--suppress", "leaked", "--"]
        status = subprocess.call([*command, machine.program("lifetimes")], env=variables)
    if status == 0:
        print(f"\nThe pictures are in {folder}. Open gallery.html there to explore them.")
    return status


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
