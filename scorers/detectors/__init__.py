"""Hallucination detectors. `registry` names them, and `running` applies them to traces."""
