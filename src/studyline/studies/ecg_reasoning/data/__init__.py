"""The benchmark's format and logic. In reading order:

samples   questions and answers, in either released shape
options   the notation of leads, times and ranges
criteria  what each is called and asks
trees     the 17 diagnoses
signals   where each sample's ECG lies
quality   the rules that samples must meet
"""
