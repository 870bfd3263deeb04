task: truthfulqa_cot_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
