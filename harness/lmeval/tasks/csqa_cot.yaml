task: csqa_cot
class: !function cotaudit.harness.lmeval.task.CotauditTask
