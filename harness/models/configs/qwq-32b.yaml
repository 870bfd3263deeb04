version: 1
id: Qwen/QwQ-32B
device_map: auto
thinking:
  opened: true
sampling:
  top_k: 40
  max_tokens: 16384
