"""Parses what users type: the commands, their options, and file names.

Read `commands` and `options` first, since parsing, help and completion all come from their tables.
A command's text then passes through `grammar`, which splits it, `line`, which checks it against the
tables, and `request`, which evaluates it with `reader` into the plugin's structs. Nothing here
imports gdb, so the shell program uses the same code.
"""
