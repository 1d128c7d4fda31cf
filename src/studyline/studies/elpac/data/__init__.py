"""From users' files, or a simulator, to a checked cohort. Nothing here is fitted.

ingestion     every visit of the source, typed
recruitment   the cohort that a protocol asks for, by way of `eligibility` and `outcomes`
cohort        that cohort: its people, anchors and weights
quality       the rules that it must keep
simulation    cohorts whose disease is known
"""
