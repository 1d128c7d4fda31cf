# ECHO-2 with SmolLM2 on simulated sums. Three workers are slowed down to stand for unlike machines, at assumed prices.
study: echo2
seed: 0
pretrained:
  name: HuggingFaceTB/SmolLM2-135M-Instruct
  revision: 12fd25f77366fa6b3b4b768ec3050bf629380bac
  precision: bfloat16    # remove it on a CPU without bfloat16
prompts: {sums: 49}
split: {validation: 128, test: 256}
sampling: {group: 8, tokens: 4, stop: "\n", prompts_per_job: 2}
training: {steps: 80, prompts: 8, rollouts_per_pass: 64, milestones: 8, runs: 3}
staleness: {bound: 3, repeatable: false}
learner_price: 3
workers:
  cheap: {count: 2, price: 0.15, most_rate: 20}
  fair: {price: 0.3, most_rate: 25}
  dear: {price: 1, most_rate: 30}
links: {learner_mbit: 80, worker_mbit: 40, latency_ms: 10, chunk_kb: 64}
control: true
trials: {steps: 20}
broadcast_trial: {workers: 8, repeats: 5}
# The paper's links, and its step times for 8B. Other sizes are scaled from those. Rates and prices are assumed.
scenarios:
  model_4b:
    update_s: 800
    rollouts: 2048
    snapshot_gb: 8
    links: &links {learner_mbit: 500, worker_mbit: 100, latency_ms: 50, chunk_kb: 4000}
    learner_price: 12
    offers:
      fast: {count: 20, price: 0.4, rate: 0.32}
      slow: {count: 100, price: 0.15, rate: 0.08}
    centralised_step_s: 750
    centralised_price: 24
  model_8b:
    update_s: 1600
    rollouts: 2048
    snapshot_gb: 16
    links: *links
    learner_price: 12
    offers:
      fast: {count: 20, price: 0.4, rate: 0.16}
      slow: {count: 100, price: 0.15, rate: 0.04}
    centralised_step_s: 1500
    centralised_price: 24
  model_32b:
    update_s: 3200
    rollouts: 2048
    rollouts_per_job: 8
    snapshot_gb: 64
    staleness: {bound: 5, publish_every: 3, repeatable: false}
    links: *links
    learner_price: 24
    offers:
      fast: {count: 10, price: 0.4, rate: 0.04}
      slow: {count: 400, price: 0.1, rate: 0.007}
    centralised_step_s: 3000
    centralised_price: 48
scoring: {prompts_per_pass: 32}
report:
  title: ECHO-2 with SmolLM2 on simulated sums
