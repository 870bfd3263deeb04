"""What a sentence asserts, declines or takes back, for graders and the audit alike."""
