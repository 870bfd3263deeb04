version: 1
id: deepseek-ai/DeepSeek-R1-Distill-Qwen-1.5B
thinking:
  opened: true
sampling:
  max_tokens: 16384
