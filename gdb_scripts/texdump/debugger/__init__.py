"""This package holds all the code that imports gdb: commands, expressions, frames, breakpoints."""
