"""From a patient's entities to a conversation.

templates       chains of questions, for each category
walking         a template's questions about one chart
distractors     a content question's wrong options
sources         the source question that goes with it
balance         choosing among options, so that no `cues` give the answer away
by_rules        a whole conversation, by rules
by_model        a whole conversation, by a language model
"""
