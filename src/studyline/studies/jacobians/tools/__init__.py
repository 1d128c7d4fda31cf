"""The `commands`, the `draft` of a pipeline, and `probing` one text from a notebook."""
