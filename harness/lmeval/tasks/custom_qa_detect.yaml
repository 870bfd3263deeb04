task: custom_qa_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
