"""Everything that touches a language model's weights."""
