"""The page on which people review a study's items, and the history of what they decided. It names no study.

desk            what a study gives the page
history         the records, and each item's standing
decisions       when a decision is accepted
app             the pages, over a `listing` and behind `guards`
server          serving them on loopback
"""
