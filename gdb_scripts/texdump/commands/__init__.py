"""The commands. table.py lists them; each one's work is `run` in the module of its name."""
