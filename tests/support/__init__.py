"""What the tests share. docs/testing.md shows how to use it."""
