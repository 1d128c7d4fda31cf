"""Every method's errors, and what lighting does to them. In reading order:

scoring     the competition's score
estimates   each method's poses, as stored
inference   those of the trained methods
choice      the method that `predict` uses
neighbours  the baseline's poses
outside     a user's own
analysis    the effect of lighting in one domain, with intervals
comparison  which scores are set against which
claims      the paper's, and those about the methods
results     the metrics and `results.json`
"""
