task: rfc_halluc_type1
class: !function cotaudit.harness.lmeval.task.CotauditTask
