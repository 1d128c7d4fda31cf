# yaml-language-server: $schema=schema.json
# The EAT demo: distilgpt2, compressed and briefly trained back, on simulated prose. The model downloads (350 MB).
# For your own text: studyline new NAME --study eat --data TEXT
study: eat
seed: 0
compute: {threads: 2}
pretrained: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}
texts: {simulated: 6}
tasks:
  endings: {questions: 12}
windows: {prefix: 96, continuation: 32}
tests: {windows: 12, hidden_keys: 12}
training: {tokens: 5000, validation_windows: 4}
decoding: {prompt: 512, tokens: 36}
report:
  title: EAT with distilgpt2 on simulated prose
