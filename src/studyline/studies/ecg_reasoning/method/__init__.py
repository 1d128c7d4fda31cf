"""From a signal to findings, and from findings to replies, samples and explanations. In reading order:

morphology  one lead's beat
reading     an ECG's beats, from `ecg_delineation`, and its usual shape
signs       what one lead may show
rhythm      premature beats, pauses and conduction
findings    each criterion, with its evidence
quantities  what a measurement question asks for
explaining  a diagnosis as a chain of criteria
responder   the measuring responder
grounding   lead, wave and measurement questions
building    new samples
protocol    how a language model is asked
collecting  the samples of a pipeline
answering   a responder's replies to them
"""
