"""Metrics and claims. In reading order:

raters          their agreement
boundaries      found waves against marked ones
baseline        beats with waves at fixed offsets
delineation     the delineator and its controls
classification  the classifier and its controls
results         all of these, under their `names`
"""
