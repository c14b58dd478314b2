"""What `texdump trace` does outside the debugger, from a trace's records and files alone.

`channel` carries the records from the debugger. `folder` makes and reads a trace's folder.
`matching` pairs the launches of two runs, and `comparing` judges each pair. `writer` joins them.
"""
