"""How well detectors tell hallucinations from correct responses, and their calibration."""
