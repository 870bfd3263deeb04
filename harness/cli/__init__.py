"""The cotaudit command."""
