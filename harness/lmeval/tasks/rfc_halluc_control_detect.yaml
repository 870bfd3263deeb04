task: rfc_halluc_control_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
