# E-GEO at the paper's size, for the claims that small models cannot test. It has been run against a mock server only.
# Name your own models and endpoints, then count its calls: studyline run benchmarks/egeo_large.yaml --until budget
study: egeo
seed: 0
source: {kind: egeo, path: data/raw/E-GEO}
engines:
  first: &engine
    name: your-first-model
    endpoint: http://127.0.0.1:8000/v1
    concurrency: 16
    options: {temperature: 0.3}
  second: {<<: *engine, name: your-second-model}
rewriters:
  first: &writer {<<: *engine, options: {temperature: 0.5}}
  second: {<<: *writer, name: your-second-model}
lineup: {rewriter: first, engines: first}
heuristics: {test_all: true}
optimiser:
  proposer: *writer
  starts: [competitive, quality, faq, technical, storytelling]
  rounds: 19    # two passes over 1,000 training queries
  batch_size: 100
robustness: {rounds: 19}
report:
  title: E-GEO on large models
