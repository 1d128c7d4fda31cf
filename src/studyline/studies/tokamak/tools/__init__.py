"""What a user runs beside the pipeline.

draft      a pipeline for a user's shots
shadowing  what the controller would have commanded in logged shots
"""
