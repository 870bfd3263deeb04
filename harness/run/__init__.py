"""What a long run needs: saved work, progress, warnings and its figures."""
