"""The checks that the rulebook names. Each yields the breaches that it finds. In the order of an audit:

document  the task document as a whole, with `fields`
kernel    the kernel, before it is executed
task      one task's fields
scan      what the executed kernel gives, with `facts`
windows   one executed task, with `spectra`
"""
