"""ELPAC's report. Everything in it is an aggregate."""
