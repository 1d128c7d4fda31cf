"""The encoder against its ablations, its controls and the baselines. In reading order:

trials           probing and fine-tuning, fold by fold
predictions      how they are stored, and the methods' names
reconstructions  how well the cleaned signal is recovered
scoring          one task's balanced accuracy, with intervals
claims           the paired differences
results          the tables and `results.json`
"""
