"""Each benchmark, defined once for both frameworks."""
