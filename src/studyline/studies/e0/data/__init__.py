"""Demonstrations and environments.

episodes        the stored demonstrations, their split and their checks
reading         LeRobot's and PushT's files as episodes
pusht           the PushT file
environments    any Gymnasium environment, in the data set's terms
errands         a small world of our own, with its expert
meta_world      Meta-World's tasks, with theirs
recording       an expert's episodes, as a LeRobot data set
"""
