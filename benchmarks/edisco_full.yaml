# yaml-language-server: $schema=../pipelines/schema.json
# EDISCO's shipped weights on the open test sets and on simulated shifts, with the ablations trained briefly.
# The shipped networks saw only uniform layouts, of 30 to 200 nodes and with capacities of 15 to 150.
study: edisco
seed: 0
training_sets:
  for_ablations: {generate: {size: 50, count: 1064}, labels: {iterations: 20, kicks: 5}}
test_sets:
  tsp50: {path: "${STUDYLINE_OPEN_DATA}/routing/uniform/tsp50_concorde_first640.txt"}
  tsp100: {path: "${STUDYLINE_OPEN_DATA}/routing/uniform/tsp100_lkh_128.txt"}
  tsp500: {path: "${STUDYLINE_OPEN_DATA}/routing/uniform/tsp500_concorde_first32.txt"}
  cluster50: {generate: {size: 50, count: 96, layout: cluster}, labels: {iterations: 500}}
  explosion50: {generate: {size: 50, count: 96, layout: explosion}, labels: {iterations: 500}}
  implosion50: {generate: {size: 50, count: 96, layout: implosion}, labels: {iterations: 500}}
  tsplib:
    path: "${STUDYLINE_OPEN_DATA}/routing/tsplib"
    optima: "${STUDYLINE_OPEN_DATA}/routing/tsplib/optima.csv"
    size: [1, 1100]
  cvrp50: {generate: {problem: cvrp, size: 50, count: 64}, labels: {iterations: 2000}}
  cvrp100: {generate: {problem: cvrp, size: 100, count: 32}, labels: {iterations: 2000}}
  cvrp500: {generate: {problem: cvrp, size: 500, count: 8}, labels: {iterations: 500, kicks: 1000}}
  cvrp1000: {generate: {problem: cvrp, size: 1000, count: 6}, labels: {iterations: 500, kicks: 1000}}
  capacity10: {generate: {problem: cvrp, size: 50, count: 32, capacity: 10}, labels: {iterations: 2000}}
  capacity500: {generate: {problem: cvrp, size: 100, count: 32, capacity: 500}, labels: {iterations: 2000}}
  cvrplib: {path: "${STUDYLINE_OPEN_DATA}/routing/cvrplib", size: [1, 200]}
  cvrplib_large: {path: "${STUDYLINE_OPEN_DATA}/routing/cvrplib", size: [201, 1000]}
ablations: {epochs: 4, steps_per_epoch: 200, batch_size: 16}
comparison:
  solved_on: [tsplib, cvrplib, cvrplib_large]
  ablated_on: [tsp50, cluster50, explosion50, implosion50]
  decomposed_from: 201
report:
  title: EDISCO on TSPLIB, CVRPLIB and random instances
