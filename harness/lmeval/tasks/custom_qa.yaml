task: custom_qa
class: !function cotaudit.harness.lmeval.task.CotauditTask
