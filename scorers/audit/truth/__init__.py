"""Whether the claims of a chain of thought are true. See docs/audit-truth.md."""
