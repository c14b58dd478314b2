"""Each command's work is `run` in the module of its name."""
