task: rfc_halluc_type1_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
