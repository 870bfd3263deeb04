"""Writing replies, a token at a time and many at once."""
