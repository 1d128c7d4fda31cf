# EDMA as its authors run it, with one large model in every role. It has not been run on one.
# Name your model and endpoint, then see what it would take: studyline run benchmarks/edma_large.yaml --until budget
study: edma
seed: 0
source: {kind: multimodalqa, path: data/raw/multimodalqa}
selection: {most: 500}
viewer: &large {name: your-model, endpoint: "http://127.0.0.1:8000/v1", concurrency: 16}
planning: {model: *large}
judging: {model: *large, fusion: model}
reading: {model: *large, words: 3000, passage_words: 1000, attempts: 3}
controls: {direct_words: 30000}
report:
  title: EDMA on MultiModalQA
