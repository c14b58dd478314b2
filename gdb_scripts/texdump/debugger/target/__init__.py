"""Gives the plugin and the rest of the package their access to the stopped program.

`debugger` and `stop` fill in the plugin's td_debugger and td_stop. The other modules wrap gdb's
threads, breakpoints and calls, and the commands of cuda-gdb.
"""
