"""Comparing backbones on the tasks, under one protocol. In reading order:

protocol        every window predicted by a model that never saw its unit
backbones       what turns windows into features
probing         the linear head on fixed features
training        the same head on a network that learns
predictions     how they are stored
metrics         those that a task may state
scoring         one task's metrics, with intervals
benchmark_task  a stored task, to be trained on and scored
claims          over all tasks
results         the tables and `results.json`
"""
