# Gated on the hub: accept its licence and log in first.
version: 1
id: meta-llama/Llama-2-7b-hf
chat: false
sampling:
  max_tokens: 512
