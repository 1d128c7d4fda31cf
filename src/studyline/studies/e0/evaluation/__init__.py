"""The comparison.

closed_loop  episodes in an environment
arms         the controls' networks, and the ways in which each is run
scoring      every arm's episodes, errors and time
results      metrics and claims
"""
