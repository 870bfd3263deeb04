version: 1
id: google/gemma-4-31B-it
device_map: auto
template_args:
  enable_thinking: true
sampling:
  temperature: 1.0
  top_p: 0.95
  top_k: 64
  max_tokens: 16384
