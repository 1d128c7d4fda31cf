"""Instances, and what is known of their best solutions. In reading order:

cases       an instance with its reference, and sets of them on disk
generation  random instances, in four layouts
ingestion   a pipeline's sets, from files or generated
quality     the rules that they must meet
peer        PyVRP
"""
