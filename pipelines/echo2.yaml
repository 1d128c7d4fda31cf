# yaml-language-server: $schema=schema.json
# The ECHO-2 demo: SmolLM2 learns simulated sums from two slow-linked worker processes. The model downloads (270 MB).
# For your own prompts: studyline new NAME --study echo2 --data PROMPTS
study: echo2
seed: 0
prompts: {sums: 49}
split: {validation: 32, test: 64}
sampling: {group: 6, tokens: 4, stop: "\n", prompts_per_job: 2}
training: {steps: 14, prompts: 4, milestones: 2}
staleness: {bound: 3}
learner_price: 3
workers:
  cheap: {price: 0.3}
  dear: {price: 1}
links: {learner_mbit: 100, worker_mbit: 100, latency_ms: 10, chunk_kb: 64}
control: true
broadcast_trial: {workers: 4, repeats: 3}
scenarios:
  model_8b:    # assumed timings and prices, in seconds and for an hour
    update_s: 1600
    rollouts: 2048
    snapshot_gb: 16
    links: {learner_mbit: 500, worker_mbit: 100, latency_ms: 50, chunk_kb: 4000}
    learner_price: 12
    offers:
      fast: {count: 20, price: 0.4, rate: 0.16}
      slow: {count: 100, price: 0.15, rate: 0.04}
    centralised_step_s: 1500
    centralised_price: 24
scoring: {samples: 2, prompts_per_pass: 32}
report:
  title: ECHO-2 with SmolLM2 on simulated sums
