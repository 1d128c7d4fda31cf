# yaml-language-server: $schema=schema.json
# The EDITORS demo: distilgpt2 tells three simulated authors apart, and imitates them. The model downloads (350 MB).
# For your own corpus: studyline new NAME --study editors --data FOLDER
study: editors
seed: 0
compute: {threads: 2}
pretrained: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}
corpus: {simulated: 4, works: 8, words: 500}
split: {outsiders: Ochre}
passages: {words: 50, training: 24, test: 12, same_work: 6}
statements: {passages: 32}
diagnosis: {batch_size: 4, tokens: 48}
attribution: {blocks: 2, crop_tokens: 32}
imitation: {words: 20, passages: 24, batch_size: 2, samples: 9}
report:
  title: EDITORS on simulated authors
