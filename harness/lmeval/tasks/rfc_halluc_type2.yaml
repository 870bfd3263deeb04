task: rfc_halluc_type2
class: !function cotaudit.harness.lmeval.task.CotauditTask
