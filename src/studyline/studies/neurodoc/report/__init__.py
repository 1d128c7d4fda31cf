"""The benchmark's report. In reading order:

page     its sections
figures  their figures, which the review page also shows
"""
