"""How well ELPAC does, on people whom it never saw. Nothing here draws.

baselines     the simple methods to beat
scoring       what is asked of each fit
folds         cross-validation, with the ablations
transfer      one cohort's model on the others
stability     refits to resampled people
fits          all of those, loaded together
scoreboard    metrics with paired intervals
outcomes      stages against outcomes and time
claims        every metric and claim
model_choice  the validation score that ranks runs
"""
