task: rfc_halluc_type2_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
