"""Our errors and warnings as every entry point shows them."""

import logging

from ...core.errors import ModelError
from ...core.visible import LINES, MESSAGE, visible, visible_record


def error_text(error: BaseException) -> str:
    # Why a model did not load is a library's text, often of several lines.
    keep = LINES if isinstance(error, ModelError) else MESSAGE
    return f"cotaudit: error: {visible(str(error), keep)}"


def escape_warnings() -> None:
    """For a framework, whose own handlers print what we log."""
    for name in ("cotaudit", "lm_eval.cotaudit"):
        logging.getLogger(name).addFilter(visible_record)
