"""Each command has a module of its name here, whose function `run` does the command's work."""
