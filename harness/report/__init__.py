"""One self-contained HTML page from the traces of any stage. See docs/report.md."""
