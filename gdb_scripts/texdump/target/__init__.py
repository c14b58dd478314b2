"""The stopped program: its memory, its threads, and the agent inside it."""
