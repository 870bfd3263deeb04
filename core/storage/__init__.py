"""Reading and writing files: bytes, rows, outputs and saved work."""
