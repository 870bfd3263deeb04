"""Making new questions from the RFC Editor's files."""
