task: strategyqa_cot_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
