"""Prompts, and what is known about each.

reading     a user's table, and the simulated sums
prompts     their parts and tokens, their folder and their checks
"""
