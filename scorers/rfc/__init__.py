"""Reads what an answer claims about RFCs, and checks it against their records."""
