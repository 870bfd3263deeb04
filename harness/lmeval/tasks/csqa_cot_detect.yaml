task: csqa_cot_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
