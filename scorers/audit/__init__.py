"""Auditing a chain of thought: its claims, their roles and fates, and their graph."""
