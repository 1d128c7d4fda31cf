"""The comparison.

closed_loop  held-out shots under a controller, in the simulator or in a learned model
tuning       PI's gains
arms         the ablations and baselines
forecasts    the ensemble and the converter against held-out logs
probing      what the context knows of the hidden regime
scoring      every arm's errors, and the step's time
results      metrics and claims
"""
