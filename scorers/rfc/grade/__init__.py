"""From an answer's claims about RFCs to its verdict."""
