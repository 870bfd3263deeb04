"""What an edit did to a chain of thought. See docs/edit.md."""
