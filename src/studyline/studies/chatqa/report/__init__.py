"""ChatQA's report. Of restricted notes it shows aggregates alone.

page                 the opening, and the order of the sections
score_sections       the responders
benchmark_sections   the conversations and the notes
"""
