# Its chat format needs `pip install mistral-common`.
# It reasons when its system prompt says to. This wording is ours, and the model card has Mistral's.
version: 1
id: mistralai/Magistral-Small-2509
device_map: auto
system: |-
  Think before you respond, and write both your thinking and your response in the language of the input.

  Always use this form:[THINK]Your thinking, as informal and as long as you need to be sure of your response.[/THINK]Your response, complete in itself.
sampling:
  temperature: 0.7
  top_p: 0.95
  max_tokens: 16384
