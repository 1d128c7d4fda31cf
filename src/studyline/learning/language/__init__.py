"""Language models: the one client that asks them, and the one way to open their layers.

settings        which model, and where restricted data may go
weights         its files, and `loading` them

messages        prompts, replies and dialogues
replies         the answer in what a model wrote
client          asking, through the `cache` and within the cap on `spending`
budget          the most calls that a run will make, and those that it made
endpoint        a server's model
local           a model in this process, with its kept `prefixes`
scorer          a cross-encoder or bi-encoder in this process

decoder         a causal model's blocks, projections and attention, by its `architectures`
windows         texts as equal stretches of tokens
endings         the likelihoods of several endings of one prompt
tuning          training a few of a frozen model's weights
"""
