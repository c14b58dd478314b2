"""Presents the recorded calls, with their stacks as the program's own functions and lines."""
