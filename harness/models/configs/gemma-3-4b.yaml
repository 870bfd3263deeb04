# Gated on the hub: accept its licence and log in first. It does not reason.
version: 1
id: google/gemma-3-4b-it
sampling:
  temperature: 1.0
  top_p: 0.95
  top_k: 64
