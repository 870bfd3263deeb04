"""The detect stage."""

from .detector_run import Detecting

__all__ = ["Detecting"]
