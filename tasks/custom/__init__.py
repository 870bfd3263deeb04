"""`custom_qa`: a user's own questions and gold answers."""
