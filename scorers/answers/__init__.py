"""Graders of choices, yes and no, reference answers and premises."""
