"""The `texdump` shell program, which starts a debugger and waits for it.

Read `main` first: it hands each form of the command line to a module. `launch` runs a dump, and
`check` with `supervisor` runs `texdump check`. This code runs outside the debugger. Its other half
is debugger/shell/, and the two talk through the files in `exchange`.
"""
