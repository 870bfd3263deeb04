"""Judges: a local NLI model or any chat model, behind one interface."""
