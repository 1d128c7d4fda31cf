"""The commands, the plan, the drafted pipeline and `predict`."""
