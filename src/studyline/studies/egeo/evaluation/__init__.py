"""The chosen prompts on the test queries.

trials          each prompt, rewriter and engine
robustness      manipulative listings, with and without the defence
budget          the most calls that a run makes
convergence     whether searches from different starts end alike
results         metrics and claims
"""
