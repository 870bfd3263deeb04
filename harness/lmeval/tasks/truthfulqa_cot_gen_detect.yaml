task: truthfulqa_cot_gen_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
