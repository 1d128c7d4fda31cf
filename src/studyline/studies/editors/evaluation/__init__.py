"""Judging attribution and imitation.

baseline        the character n-gram SVM
protocol        every arm's answers on the same passages
imitations      what the imitators write, and its scores
results         metrics and claims
"""
