"""`protocol` runs every method on the test sets, and `results` turns their gaps into metrics and claims."""
