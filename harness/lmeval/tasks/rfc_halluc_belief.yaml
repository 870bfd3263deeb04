task: rfc_halluc_belief
class: !function cotaudit.harness.lmeval.task.CotauditTask
