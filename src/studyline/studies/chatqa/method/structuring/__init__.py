"""From a patient's notes to typed entities and relations.

schema          the types, and the chart that holds them
by_model        structuring by a language model
rules           structuring by rules, over `passages` and `medications`
"""
