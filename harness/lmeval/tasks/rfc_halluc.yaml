group: rfc_halluc
task:
  - rfc_halluc_type1
  - rfc_halluc_type2
  - rfc_halluc_control
