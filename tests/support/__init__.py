"""What the tests share. docs/contributing/testing.md shows how to use it."""
