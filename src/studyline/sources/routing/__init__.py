"""Routing instances and their solutions.

settings    what a table of points cannot say about itself
metrics     the length of an edge, as each format defines it
instance    `Instance`, and what makes a walk through it feasible
text        a file's lines
tsplib      TSPLIB and CVRPLIB files
points      tables of coordinates, with `plain` for those without a proper header
solutions   .tour and .sol files, read and written
files       one door for a file, a folder or a set with an instance on each line
"""
