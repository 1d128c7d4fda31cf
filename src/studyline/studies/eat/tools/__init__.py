"""The `commands`, the `draft` of a pipeline, `diagnosing` without one, and `completing` a table of prompts."""
