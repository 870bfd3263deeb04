"""Graders, judges and metrics."""
