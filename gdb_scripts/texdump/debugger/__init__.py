"""All that imports gdb: commands, expressions, frames and breakpoints."""
