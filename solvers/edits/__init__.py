"""Where to cut a chain of thought, what to insert, and how to go on."""
