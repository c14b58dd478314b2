"""Finds out what a kernel's launch was given, and which fetch one of its threads is making.

`launch`, `declaration` and `arguments` lead from a launch to references to its textures. `thread`
finds a thread's fetch, through `functions` in code that is built with -G and through `instructions`
in other code. `code` locates the compiled kernel for both.
"""
