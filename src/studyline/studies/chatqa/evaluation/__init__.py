"""How well the responders do, and whether the benchmark measures what it should. Nothing here draws.

scoring         marks, and the nine metrics
retrieval       the baseline that reads the notes
blind           the baselines that do not
ranking         whether two rankings differ
claims          every metric, breakdown and claim
"""
