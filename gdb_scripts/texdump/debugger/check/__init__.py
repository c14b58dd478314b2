"""`texdump check` inside the debugger: has what the recorder stops for judged, and reports it."""
