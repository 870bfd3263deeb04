"""The audit stage."""

from .auditor import AuditOptions, open_auditor

__all__ = ["AuditOptions", "open_auditor"]
