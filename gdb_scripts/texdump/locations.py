"""Finds the compiled parts of texdump: the plugin, the other libraries and the helper."""

import os

#: The folder that holds them. The entry points, texdump-gdb.py and the shell program, set this,
#: because only they know the layout of their build tree or installation.
native_dir = ""


def native(name: str) -> str:
    return os.path.join(native_dir, name)
