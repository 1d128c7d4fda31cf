"""The one language-model client, for local Hugging Face models and OpenAI-compatible endpoints.

settings        which model, and where restricted data may go
messages        prompts, replies and dialogues
replies         the answer in what a model wrote
client          asking, through the `cache` and within the cap on `spending`
endpoint        a server's model
local           a model in this process, with its `weights` and kept `prefixes`
"""
