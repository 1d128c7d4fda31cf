"""The `page`, and an `explanation` drawn on the trace."""
