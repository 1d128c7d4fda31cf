# yaml-language-server: $schema=schema.json
# The EDISCO demo. It labels random instances, goes on training the shipped TSP network on them, and compares both
# networks with the distance-only heatmap and PyVRP. Every instance is simulated.
# For your own instances: studyline new NAME --study edisco --data FOLDER
study: edisco
seed: 0
training_sets:
  tours: {generate: {size: 50, count: 400}, labels: {iterations: 200}}
test_sets:
  tsp50: {generate: {size: 50, count: 48}}
  clustered: {generate: {size: 50, count: 24, layout: cluster}}
  cvrp50: {generate: {problem: cvrp, size: 50, count: 16}}
split: {validation: 32}
training: {start: shipped, epochs: 2, steps_per_epoch: 60, learning_rate: 0.0003}
comparison: {solved: 6}
report:
  title: EDISCO on simulated instances
