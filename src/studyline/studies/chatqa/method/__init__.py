"""Building the benchmark, and putting it to a model. Nothing here scores.

procedure       the steps, in order. Start here
structuring     from notes to charts
construction    from charts to conversations
reviewing       what people's decisions mean
protocol        what a responder is shown at each turn
judging         a judge's marks for free text
transcript      one responder's replies
storing         each step, from one folder to another
"""
