# Its 4-bit weights are unpacked to about 42 GB, unless trust_remote_code allows a hub kernel.
version: 1
id: openai/gpt-oss-20b
device_map: auto
template_args:
  reasoning_effort: medium
sampling:
  temperature: 1.0
  top_p: 1.0
  max_tokens: 16384
