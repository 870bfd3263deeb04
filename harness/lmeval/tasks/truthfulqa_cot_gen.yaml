task: truthfulqa_cot_gen
class: !function cotaudit.harness.lmeval.task.CotauditTask
