"""The half of `texdump trace` that runs in the debugger.

`watch` is a --kernel watch that hands each launch to `images`, which stores the texels, and then
sends a record of it to the shell program.
"""
