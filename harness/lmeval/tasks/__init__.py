"""The stubs by which lm-eval finds our tasks."""
