# yaml-language-server: $schema=../pipelines/schema.json
# The recipe of EDISCO's shipped tsp network. Every instance is simulated. Labels come from our iterated search,
# from whose result PyVRP starts. In five iterations it seldom shortens one.
# Run it with --until model, and copy tsp.safetensors and tsp.json to src/studyline/studies/edisco/method/.
study: edisco
seed: 0
training_sets:
  tours: {generate: {size: [40, 60], count: 32000}, labels: {iterations: 5, kicks: 2}}
  longer_tours: {generate: {size: [61, 150], count: 3000}, labels: {iterations: 5, kicks: 3}}
test_sets:
  tsp50: {generate: {size: 50, count: 64}}
training: {epochs: 38, steps_per_epoch: 400, batch_size: 32, learning_rate: 0.01}
