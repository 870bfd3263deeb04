"""`cotaudit run`: lm-eval and the stages for each model and method, and then the scorecard."""
