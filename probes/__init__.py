"""Linear and small probes over a model's activations."""
