"""What a training achieved, and what its workers cost.

scoring      held-out rewards of snapshots
simulation   the system in SimPy
trials       short real runs, to check the rule and the simulation
broadcasts   timing a snapshot's way to real processes
scenarios    a price list and timings, carried through the rule and the simulation
findings     all of the above, read back
learning     metrics and claims on reward and cost
operation    those on capacity, activation and broadcast
results      all of them
"""
