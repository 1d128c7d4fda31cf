"""The chain and the samplers against their definitions, and the network's symmetry."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.integrate import quad
from scipy.linalg import expm
from scipy.sparse.csgraph import connected_components

from studyline.settings import parse
from studyline.studies.edisco.data.generation import generate
from studyline.studies.edisco.method import samplers
from studyline.studies.edisco.method.chain import corrupt, flip_probability, posterior
from studyline.studies.edisco.method.connectivity import connectivity
from studyline.studies.edisco.method.denoiser import Denoiser
from studyline.studies.edisco.method.geometry import Plane
from studyline.studies.edisco.method.graphs import Batch, clean_bits, graph_of
from studyline.studies.edisco.method.sums import Sums
from studyline.studies.edisco.settings import EdiscoSettings, Generation, Network, Sampling

SMALL = Network(layers=3, state=8, width=8, probes=1)
AS_PAPER = Network(
    layers=2, state=8, width=8, hidden_layers=1, probes=0, directed=True, dense_up_to=30, local_units=False
)
CALLS = {"euler": 6, "ddim": 6, "deis": 6, "pndm": 6, "dpm2": 10, "heun": 10, "rk4": 20}


def kernel(start, end):
    return expm(quad(lambda time: 0.1 + 1.4 * time, start, end)[0] * (np.ones((2, 2)) - 2 * np.eye(2)))


@pytest.mark.parametrize(("start", "end"), [(0, 0.5), (0, 1), (0.3, 0.31), (0.2, 0.9)])
def test_the_kernel_is_the_matrix_exponential(start, end):
    assert flip_probability(start, end).item() == pytest.approx(kernel(start, end)[0, 1], abs=1e-12)


@pytest.mark.parametrize(("time", "published"), [(0.5, 0.1812), (1.0, 0.3991)])
def test_bits_flip_at_the_published_rates(time, published):
    torch.manual_seed(0)
    clean = torch.arange(200_000) % 5 == 0
    flipped = (corrupt(clean, time) != clean).double()
    assert flip_probability(0, time).item() == pytest.approx(published, abs=5e-5)
    assert [flipped[clean].mean(), flipped[~clean].mean()] == pytest.approx([published] * 2, abs=0.008)


@pytest.mark.parametrize(("time", "earlier"), [(1, 0.8), (0.6, 0.1), (0.2, 0)])
@pytest.mark.parametrize("prior", [0.04, 0.5, 0.9])
def test_the_posterior_equals_enumeration(time, earlier, prior):
    joint = np.einsum("a,ab,bc->abc", [1 - prior, prior], kernel(0, earlier), kernel(earlier, time))
    predicted, expected = joint[1].sum(0) / joint.sum((0, 1)), joint[:, 1].sum(0) / joint.sum((0, 1))
    found = posterior(torch.tensor(predicted), torch.tensor([False, True]), time, earlier)
    assert found.tolist() == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("sampler", CALLS)
def test_a_sampler_calls_as_often_as_published_and_follows_a_sure_prediction(sampler):
    truth, calls = torch.arange(500) % 3 == 0, []

    def predict(bits, time):
        calls.append((time, bits))
        return truth.double()

    samplers.sample(predict, lambda: torch.rand(500), sampler, 5)
    assert (len(calls), calls[0][0], calls[-1][0]) == (CALLS[sampler], 1, 0)
    assert torch.equal(calls[-1][1], truth)


@pytest.mark.parametrize(
    ("sampler", "expected"),
    [
        ("euler", [0.5, 0.6, 0.4, 0.5]),
        ("deis", [0.5, 0.65, 0.3, 0.55]),
        ("pndm", [0.5, 0.65, (9.2 - 9.6 + 2.5) / 12, (27.5 - 23.6 + 22.2 - 4.5) / 24]),
    ],
)
def test_multi_step_samplers_extrapolate_their_predictions(sampler, expected, monkeypatch):
    given, predictions = [], iter(torch.tensor([[0.5], [0.6], [0.4], [0.5], [0.0]]))
    monkeypatch.setattr(samplers, "posterior", lambda predicted, *_: given.append(predicted.item()) or predicted)
    samplers.sample(lambda *_: next(predictions), lambda: torch.rand(1), sampler, 4)
    assert given == pytest.approx(expected, abs=1e-6)


def test_with_the_true_predictor_sampling_recovers_the_distribution():
    """Fair coins are the chain's own state at time 1 only nearly, hence the tolerance."""
    last, torch_rng = [], torch.Generator().manual_seed(0)

    def predict(bits, time):
        last[:] = [bits]
        flip = flip_probability(0, time)
        if_one = torch.where(bits, 1 - flip, flip)
        return 0.2 * if_one / (0.2 * if_one + 0.8 * (1 - if_one))

    samplers.sample(predict, lambda: torch.rand(100_000, generator=torch_rng), "euler", 3)
    assert last[0].double().mean() == pytest.approx(0.2, abs=0.012)


def random_denoiser(problem, shape):
    """In float64, with no weight left at 0: a fresh head would give 0 for any input."""
    torch.manual_seed(0)
    denoiser = Denoiser.untrained(problem, shape)
    for weights in denoiser.network.double().parameters():
        weights.data += 0.3 * torch.randn_like(weights)
    return denoiser


def moved(instance, mirror):
    turn = np.array([[np.cos(0.7), np.sin(0.7)], [-np.sin(0.7), np.cos(0.7)]]) * [1, mirror]
    return replace(instance, coordinates=instance.coordinates @ turn + (3, -8))


def outcome(denoiser, instance):
    graph, sampling = graph_of(plane := Plane(instance), denoiser.network.shape), Sampling(sampler="deis", steps=3)
    like, rows = denoiser.network.seen, 1 + denoiser.network.shape.directed
    bits = torch.from_numpy(np.random.default_rng(0).random((rows, graph.pairs.shape[1])) < 0.5)
    logits = denoiser.network(Batch.of([graph], like), bits, like.new_full([1], 0.7))[-1]
    return logits.detach(), denoiser.heatmaps([plane], sampling, 0)[0].decoded(sampling)[0].tolist()


@pytest.mark.parametrize(("problem", "shape", "mirror"), list(product(["tsp", "cvrp"], [SMALL, AS_PAPER], [1, -1])))
def test_moving_an_instance_changes_neither_logits_nor_routes(problem, shape, mirror):
    denoiser, instance = (
        random_denoiser(problem, shape),
        next(generate(Generation(problem=problem, size=25, count=1), "")),
    )
    (logits, walk), (again, same) = (outcome(denoiser, each) for each in (instance, moved(instance, mirror)))
    assert (logits - again).abs().max() < 1e-9
    assert walk == same
    stretched = replace(instance, coordinates=instance.coordinates * (1, 1.001))
    assert (outcome(denoiser, stretched)[0] - logits).abs().max() > 1e-5


@pytest.mark.parametrize("problem", ["tsp", "cvrp"])
def test_the_shipped_weights_are_invariant_also_to_scale_and_the_unit_of_demand(problem):
    (denoiser := Denoiser.load(problem)).network.double()
    instance = next(generate(Generation(problem=problem, count=1), ""))
    other = moved(replace(instance, coordinates=instance.coordinates * 1000), -1)
    if problem == "cvrp":
        other = replace(other, demands=other.demands * 8, capacity=other.capacity * 8)
    (logits, walk), (again, same) = outcome(denoiser, instance), outcome(denoiser, other)
    assert (logits - again).abs().max() < 1e-6 < logits.std()
    assert walk == same


@pytest.mark.parametrize("geometry", ["coordinates", "both"])
def test_a_network_that_embeds_coordinates_fails_that_test(geometry):
    denoiser = random_denoiser("tsp", SMALL.model_copy(update={"geometry": geometry}))
    instance = next(generate(Generation(size=25, count=1), ""))
    assert (outcome(denoiser, instance)[0] - outcome(denoiser, moved(instance, 1))[0]).abs().max() > 0.01


def test_the_coordinate_control_sees_demands():
    denoiser = random_denoiser("cvrp", AS_PAPER.model_copy(update={"geometry": "coordinates"}))
    instance = next(generate(Generation(problem="cvrp", size=25, count=1), ""))
    other = replace(instance, demands=np.r_[0, instance.demands[:0:-1]])
    assert (outcome(denoiser, instance)[0] - outcome(denoiser, other)[0]).abs().max() > 0.01


def test_capacity_conditioning_starts_as_the_identity_and_then_matters():
    instance = next(generate(Generation(problem="cvrp", size=20, count=1), ""))
    trained, fresh = random_denoiser("cvrp", SMALL).network, Denoiser.untrained("cvrp", SMALL).network.double()
    fresh.head.load_state_dict(trained.head.state_dict())
    batch = Batch.of([graph_of(Plane(instance), SMALL)], trained.seen)
    noisy = torch.zeros(1, len(batch.owners), dtype=torch.bool), trained.seen.new_ones(1)
    roomier = replace(batch, conditions=batch.conditions + 1)
    assert torch.equal(fresh(batch, *noisy), fresh(roomier, *noisy))
    assert not torch.allclose(trained(batch, *noisy), trained(roomier, *noisy))


def test_an_instances_heatmap_does_not_depend_on_its_batch():
    denoiser, sampling = random_denoiser("cvrp", SMALL), Sampling(steps=2, samples=2)
    planes = [Plane(each) for each in generate(Generation(problem="cvrp", size=(10, 30), count=3), "")]
    together, (alone,) = denoiser.heatmaps(planes, sampling, 5), denoiser.heatmaps(planes[2:], sampling, 5, first=2)
    assert together[2].heat == pytest.approx(alone.heat, abs=1e-10)
    assert alone.heat[0] != pytest.approx(alone.heat[1], abs=1e-3)


def test_the_papers_preset_has_its_size_and_its_labels():
    written = {"study": "edisco", "test_sets": {"a": {"generate": {"count": 1}}}, "network": {"preset": "paper"}}
    settings = parse(EdiscoSettings, written | {"training_sets": written["test_sets"], "training": {}}, "")
    weights = sum(each.numel() for each in Denoiser.untrained("tsp", settings.network).network.parameters())
    assert weights == pytest.approx(5.5e6, rel=0.03)
    assert (settings.sampling.sampler, settings.training.learning_rate, settings.partition) == ("deis", 2e-4, None)

    instance, walk = next(generate(Generation(size=6, count=1), "")), np.array([0, 3, 1, 5, 2, 4])
    pairs = graph_of(Plane(instance), settings.network).pairs
    onward, back = clean_bits(instance, walk, pairs, "tsp", directed=True)
    assert pairs.shape == (2, 15)
    assert sorted([*pairs.T[onward].tolist(), *pairs.T[back, ::-1].tolist()]) == [
        [0, 3], [1, 5], [2, 4], [3, 1], [4, 0], [5, 2]
    ]  # fmt: skip


def test_sums_are_a_matrix_product_with_its_gradient():
    targets, sources, weights = torch.tensor([2, 0, 2, 2]), torch.tensor([1, 3, 0, 1]), torch.rand(4).double()
    matrix = torch.zeros(4, 5).double().index_put_((targets, sources), weights, accumulate=True)
    sums, rows = Sums(targets, sources, (4, 5), weights), torch.randn(5, 3, dtype=torch.float64, requires_grad=True)
    assert torch.allclose(sums(rows), matrix @ rows)
    assert torch.autograd.gradcheck(sums, rows)


def test_a_probe_tells_at_which_logit_an_edges_ends_are_joined_and_with_what_load():
    rng, edges = np.random.default_rng(0), np.column_stack(np.triu_indices(12, 1))
    logits, shares = rng.normal(size=len(edges)), np.r_[np.nan, rng.uniform(0.1, 0.4, 11)]
    told = connectivity(torch.from_numpy(logits), edges, shares).numpy()
    inner = edges[:, 0] > 0
    for (a, b), (_, _, level, _, _, overloaded) in zip(edges[inner], told[inner], strict=True):
        for threshold in np.sort(logits)[::-1]:
            taken = np.zeros((12, 12))
            taken[tuple(edges[inner & (logits >= threshold)].T)] = 1
            if (part := connected_components(taken, directed=False)[1])[a] == part[b]:
                break
        assert (4 * level, overloaded) == (pytest.approx(threshold), shares[part == part[a]].sum() > 1)
    assert told[:, 3].sum() == 10
