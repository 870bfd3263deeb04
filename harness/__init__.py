"""Framework adapters, model configs and the command line."""
