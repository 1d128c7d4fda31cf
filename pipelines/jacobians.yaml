# yaml-language-server: $schema=schema.json
# The Jacobian demo: distilgpt2's six blocks on simulated prose, trained and untrained. The model downloads (350 MB).
# For your own text: studyline new NAME --study jacobians --data TEXT
study: jacobians
seed: 0
pretrained: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}
texts: {simulated: 4}
contexts: {count: 6, tokens: 32, graph_tokens: 2048}
report:
  title: distilgpt2's Jacobians on simulated prose
