task: rfc_halluc_control
class: !function cotaudit.harness.lmeval.task.CotauditTask
