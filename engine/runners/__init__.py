"""The ways of running a model's layers, and the caches that they keep."""
