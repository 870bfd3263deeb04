group: rfc_halluc
task:
  - rfc_halluc_type1
  - rfc_halluc_type2
  - rfc_halluc_control
aggregate_metric_list:
  - metric: f_score
    weight_by_size: false
  # lm-eval would take the tasks for independent, though they share RFCs. The mean of their
  # standard errors is an upper bound. `group_f_score` has the exact one.
  - metric: f_score_stderr
    filter_list: none
    weight_by_size: false
