"""ELPAC's report. Everything in it is an aggregate.

page                  the opening, and the order of the sections
model_sections        trajectories, subtypes and axes
validation_sections   baselines, outcomes, other cohorts and calibration
cohort_sections       the data, with `table_one`
methods               a paragraph for a paper
figure_data           the table behind each figure
figures               the figures, each from its table alone
"""
