"""The `texdump` shell program. Only inside.py runs in the debugger; the rest starts it."""
