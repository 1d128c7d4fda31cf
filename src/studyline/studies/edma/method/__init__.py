"""From a question to an answer and its trajectory.

model           logical entropy, partitions, and the order in which they are tried
procedure       the steps, which are these:
criteria        what the question asks of an item
judging         which items meet each criterion, by `words` and models
fusion          narrowing one modality by another's matches
comparison      the row with the most or the least
evidence        what the reader is offered
reading         from evidence to an answer
trajectory      what led to it
storing         all of this in assets' folders
"""
