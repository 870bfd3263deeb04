"""Our detector metrics as a module for Hugging Face's `evaluate`."""

from pathlib import Path


def metric_path() -> str:
    """The folder to give to `evaluate.load`."""
    return str(Path(__file__).parent / "detector_metrics")
