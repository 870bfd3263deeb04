"""The Inspect adapter."""
