"""Models by config: local weights or an OpenAI-compatible endpoint."""
