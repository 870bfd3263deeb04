"""Rates, rankings, their intervals, and comparisons of runs."""
