"""The `texdump` shell program, which starts a debugger and waits for it."""
