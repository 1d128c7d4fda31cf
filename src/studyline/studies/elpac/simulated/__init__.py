"""Simulated cohorts with a known disease. Nothing here shares code with the model or with the readers."""
