"""The shell program's half in the debugger."""
