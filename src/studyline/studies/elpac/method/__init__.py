"""ELPAC itself: its mathematics, how it is fitted, and the fitted model. Nothing here scores it.

model         the generative model, the prior, the posterior and the objective. Start here
anchoring     what ties the stages down
woodbury      the linear algebra that integrates the axes out
encoder       the network that stages a visit in one pass
standardise   from a table's units to the model's, after the effects of `batches`
training      one fit: `warm_start`, then `inference`, then the `stage_scale`
selection     the numbers of subtypes and axes, where they are `auto`
estimator     the fitted model, which reads `new_rows` and gives their `predictive` intervals
structure     what a fitted model says, as tables and warnings
"""
