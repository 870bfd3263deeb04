"""Teacher-forced passes, reduced to what detectors and probes read."""
