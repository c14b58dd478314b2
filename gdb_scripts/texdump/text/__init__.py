"""Words what users read: lines, tables, help and JSON.

The plugin computes and decides, and these modules only put its results into words. Read `summary`
first, for the line that reports a dump, and then `findings`. `words` has the formatting that they
all share, and `output` does the printing.
"""
