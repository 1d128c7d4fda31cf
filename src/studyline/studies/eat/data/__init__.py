"""What is trained on and what is scored.

parts           training, validation and test text, and the windows for training
questions       a user's multiple-choice tables
items           windows, hidden keys and questions, as one table of prompts and endings
"""
