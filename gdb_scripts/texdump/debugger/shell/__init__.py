"""The half of the shell program that runs in the debugger.

`inside` is its entry point. `from_program`, `from_process` and `from_cores` are the three ways to
reach a program for a dump, and `checking` follows a process for `texdump check`.
"""
