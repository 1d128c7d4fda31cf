"""The diffusion, the decoder and the searches. In reading order:

geometry       which nodes are near each other
graphs         an instance as the network takes it, with `sums` to gather and scatter
chain          the noise on each edge's bit, and its exact posterior
model          the equivariant network and its loss, with `connectivity` for its probes
samplers       from fair coins to a heatmap
decoding       from a heatmap to a feasible solution
denoiser       a trained network; the shipped weights lie beside it
decomposition  a large CVRP as clusters and tours
searching      local search, on `neighbours`: `tour_search`, and for a CVRP `route_search` and `rebuilding`
solver         all of that, for one instance
labelling      solutions to learn from
training       the Lightning fit
fitting        a pipeline's networks and their ablations
"""
