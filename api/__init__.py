"""Hallucination benchmarks for reasoning models. See docs/python.md.

Every start of Python runs this file, on its way to lm-eval's hook, so it imports nothing until a
name is asked for. That goes for `typing` too.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._functions import (
        CotauditError,
        Summaries,
        Trace,
        Traces,
        audit,
        detect,
        edit,
        grade,
        read,
        report,
        summary,
        write,
    )

__all__ = [
    "CotauditError",
    "Summaries",
    "Trace",
    "Traces",
    "audit",
    "detect",
    "edit",
    "grade",
    "read",
    "report",
    "summary",
    "write",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'cotaudit' has no attribute '{name}'")
        from . import _functions

        return getattr(_functions, name)


def __dir__() -> list[str]:
    return __all__
