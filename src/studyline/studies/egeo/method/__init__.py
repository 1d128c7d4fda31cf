"""From a prompt to a rank shift, and the search for the best prompt.

model           rankings and the shift
engines         asking for a ranking
prompts         the fifteen heuristics, and the clauses that a search may add
facts           the claims and `numbers` that a rewrite adds
rewriting       applying a prompt to listings
arena           rewriting targets, and ranking before and after
optimiser       the search, with its `proposers`
searching       the heuristics, and a search from each start
storing         shifts, searches and the chosen prompt
"""
