"""From textures to files: their names, their types, and the dump itself."""
