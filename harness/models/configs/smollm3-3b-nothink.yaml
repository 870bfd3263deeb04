version: 1
id: HuggingFaceTB/SmolLM3-3B
template_args:
  enable_thinking: false
