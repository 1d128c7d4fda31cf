# yaml-language-server: $schema=../pipelines/schema.json
# The recipe of EDISCO's shipped partition network. Every instance is simulated. Labels come from our iterated search,
# from whose result PyVRP starts. In five iterations it seldom shortens one.
# Run it with --until model, and copy partition.safetensors and partition.json to src/studyline/studies/edisco/method/.
study: edisco
seed: 0
training_sets:
  routes:
    generate: {problem: cvrp, size: [30, 70], count: 9000, capacity: [15, 120]}
    labels: {iterations: 5, kicks: 100}
  longer_routes:
    generate: {problem: cvrp, size: [100, 200], count: 500, capacity: [25, 150]}
    labels: {iterations: 5, kicks: 200}
test_sets:
  cvrp50: {generate: {problem: cvrp, size: 50, count: 64}}
split: {validation: 32}
network: {layers: 8, width: 32, probes: 3, radial: 0}
partition: {epochs: 5, steps_per_epoch: 400, batch_size: 16}
