"""Shots, real and simulated.

discharges  shots on the control period's grid, their split and their checks
gridding    from signals at their own times to that grid
simulator   what a simulator is, and our small one
torax       TORAX as one
machine     a simulator with hidden regimes and imperfect diagnostics
campaign    its logged shots, as a long table
reading     from the `shots` section to stored discharges
"""
