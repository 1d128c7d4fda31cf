"""EDMA against its controls.

scoring         the benchmarks' exact match and F1
controls        other trajectories, other blocks, retrieval, and a judge that knows the labels
budget          the most calls that a run makes
results         metrics and claims
"""
