"""The report. In reading order:

page             its sections on the tasks
signal_sections  those on what pretraining saw
figures          their figures
"""
