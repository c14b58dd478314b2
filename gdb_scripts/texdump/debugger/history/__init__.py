"""The recorder's journal, in the terms of the program's source."""
