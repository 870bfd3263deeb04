version: 1
id: Qwen/Qwen3-8B
template_args:
  enable_thinking: true
sampling:
  top_k: 20
  max_tokens: 16384
