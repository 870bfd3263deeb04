task: rfc_halluc_belief_detect
class: !function cotaudit.harness.lmeval.detect.DetectTask
