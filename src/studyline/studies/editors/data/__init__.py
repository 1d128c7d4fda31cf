"""From a corpus to passages and their statements.

splitting       each text's part
passages        cutting texts, and choosing among their passages
quality         the rules that they must pass
statements      a passage's content without its style
"""
