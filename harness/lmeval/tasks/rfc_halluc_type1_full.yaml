task: rfc_halluc_type1_full
class: !function cotaudit.harness.lmeval.task.CotauditTask
