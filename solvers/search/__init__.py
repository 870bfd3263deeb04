"""Probe-guided beam search, and its baselines."""
