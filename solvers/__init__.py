"""Ways of producing an answer, written against the engine protocol."""
