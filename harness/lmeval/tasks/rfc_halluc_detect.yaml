task: rfc_halluc_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
