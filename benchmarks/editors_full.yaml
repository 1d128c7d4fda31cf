# yaml-language-server: $schema=../pipelines/schema.json
# Eight novelists. Two books by each are trained on, and the first 100 passages of the latest are the test.
study: editors
seed: 0
compute: {threads: 2}
pretrained: {name: distilbert/distilgpt2, revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa}
corpus: {path: "${STUDYLINE_OPEN_DATA}/language/novels"}
passages: {skip_words: 1000, training: 120, test: 100, same_work: 16}
statements: {passages: 160}
adapter: {projections: all}
attribution: {warm_up_epochs: 0.5, epochs: 0.5}
imitation: {words: 40, passages: 128, samples: 48}
report:
  title: EDITORS on eight novelists
