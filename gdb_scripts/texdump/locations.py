"""Where the compiled parts are."""

import os

#: Set by the loader, which knows the layout of its build tree or installation.
native_dir = ""


def native(name: str) -> str:
    return os.path.join(native_dir, name)
