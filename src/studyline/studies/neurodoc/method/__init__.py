"""Drafting an entry, and auditing it. In reading order:

auditing   the method: the stages of an audit
rulebook   the rules, which are data in `rulebook_*.yaml`
checks     the check that each rule names
survey     the one pass over the recordings that the checks look at
previews   each class's spectrum and wave, summed in that pass
wiring     whether channels behave as their names say
summary    what a run keeps of an audit
admission  the audit as the step that lets an entry into a run
editing    amending, upgrading and a reviewer's edits
drafting   a first entry, from a scan alone
"""
