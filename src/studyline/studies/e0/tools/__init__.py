"""What a user runs beside the pipeline.

draft      a pipeline for a data set
replaying  a policy's actions along recorded episodes
"""
