"""Traces from any input: our files, the frameworks' logs and users' own rows."""

from .files import read_traces

__all__ = ["read_traces"]
