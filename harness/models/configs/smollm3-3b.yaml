version: 1
id: HuggingFaceTB/SmolLM3-3B
