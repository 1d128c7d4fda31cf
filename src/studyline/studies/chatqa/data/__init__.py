"""Notes and conversations, as checked rows. Nothing here asks a model.

simulation      discharge summaries of simulated patients
cohort          choosing patients from the stored notes, and the rules that notes must keep
conversations   a benchmark's items
layout          the files in which the authors release them; `release` writes ours
wording         comparing clinical text, by the `lexicon`
grounding       whether sections support an answer
quality         the rules that conversations must keep
"""
