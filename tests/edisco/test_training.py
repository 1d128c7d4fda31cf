"""Instances, labels and training."""

import numpy as np
import pytest
import torch
from pyvrp.stop import MaxIterations
from ruamel.yaml import YAML

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning import fit as fitting
from studyline.settings import Compute, parse
from studyline.sources.routing.instance import Instance
from studyline.studies.edisco.data.cases import Case, load_sets, save_sets, split
from studyline.studies.edisco.data.generation import generate, lay_out
from studyline.studies.edisco.data.ingestion import ingest
from studyline.studies.edisco.data.peer import pyvrp_walk
from studyline.studies.edisco.data.quality import suites
from studyline.studies.edisco.method import labelling, training
from studyline.studies.edisco.method.denoiser import Denoiser
from studyline.studies.edisco.method.geometry import nearest
from studyline.studies.edisco.settings import (
    EdiscoSettings,
    Generation,
    InstanceSet,
    Labels,
    Network,
    Training,
)

HERE, SMALL = Compute(workers=1), Network(layers=2, state=8, width=8, probes=1)


def labelled(problem, count=6):
    instances = list(generate(Generation(problem=problem, size=(8, 14), count=count), ""))
    return labelling.label_all(instances, Labels(iterations=5, kicks=5), HERE, Kept(), "")


def test_a_larger_count_keeps_the_instances_and_another_set_shares_none():
    def digests(count, key):
        return [each.digest for each in generate(Generation(problem="cvrp", count=count), key)]

    assert digests(5, "a")[:3] == digests(3, "a")
    assert not set(digests(5, "a")) & set(digests(5, "b"))
    plans = (Generation(problem="cvrp", size=size, count=1) for size in (50, 100, 1000))
    assert [next(generate(plan, "")).capacity for plan in plans] == [40, 50, 200]


def test_the_layouts_are_shifted_as_they_are_named():
    points = {
        name: lay_out(name, 2000, np.random.default_rng(1)) for name in ("uniform", "cluster", "explosion", "implosion")
    }
    spacing = {name: nearest(each, 5)[0].mean(1) for name, each in points.items()}
    assert np.median(spacing["cluster"]) < 0.6 * np.median(spacing["uniform"])
    assert np.quantile(spacing["implosion"], 0.05) < 0.6 * np.quantile(spacing["uniform"], 0.05)
    probes = np.random.default_rng(0).random((500, 1, 2))
    widest = {name: np.linalg.norm(probes - each, axis=2).min(1).max() for name, each in points.items()}
    assert widest["explosion"] > 0.15 > 3 * widest["uniform"]


def test_pyvrp_alone_finds_published_optima(open_data):
    sources = {"a": InstanceSet(path=open_data / "routing/cvrplib/A", size=(32, 32))}
    sources["t"] = InstanceSet(
        path=open_data / "routing/tsplib/ulysses22.tsp", optima=open_data / "routing/tsplib/optima.csv"
    )
    for (case,) in ingest("test_sets", sources, False, []).values():
        assert case.gap(pyvrp_walk(case.instance, MaxIterations(500), 0)) == 0


def test_pyvrp_takes_fractional_demands():
    instance = Instance("a", np.array([[9, 9], [0, 0], [0, 1], [1, 0.0]]), 0, np.r_[0, 0.1, 0.2, 0.3], 0.3)
    assert len(instance.routes(labelling.label(instance, Labels(iterations=50)).walk)) == 2


def test_labelling_goes_on_from_its_shards(tmp_path, monkeypatch):
    monkeypatch.setattr(labelling, "_SHARD_WORK", 200)
    instances, labels = list(generate(Generation(size=10, count=9), "")), Labels(iterations=5, kicks=5)
    asked, label = [], labelling.label

    def until_killed(instance, labels):
        asked.append(instance.name)
        if len(asked) == 7:
            raise InterruptedError
        return label(instance, labels)

    monkeypatch.setattr(labelling, "label", until_killed)
    with pytest.raises(InterruptedError):
        labelling.label_all(instances, labels, HERE, Kept(tmp_path), "")
    cases = labelling.label_all(instances, labels, HERE, Kept(tmp_path), "")
    assert asked[7:] == ["6", "7", "8", "9"]
    assert [str(case[1:]) for case in cases] == [str(label(each, labels)[1:]) for each in instances]
    assert (cases[0].origin, label(instances[0], Labels(iterations=5)).origin) == ("search", "PyVRP")


def test_sets_come_back_from_disk_and_split_without_overlap(tmp_path):
    sets = {"a": labelled("tsp", 10), "b": labelled("cvrp"), "c": [Case(labelled("tsp", 1)[0].instance)]}
    save_sets(tmp_path, sets)

    def plain(sets):
        return [(name, case.instance.digest, str(case[1:])) for name, cases in sets.items() for case in cases]

    assert plain(load_sets(tmp_path)) == plain(sets)
    trained, held = split({"a": sets["a"], "b": sets["b"]}, "tsp", 64)
    assert ([case.instance.name for case in held], len(trained)) == (["1", "2"], 8)


def test_the_checks_name_leaks_and_wrong_references():
    first, second, third = labelled("tsp", 3)
    tests = {"a": [first, second._replace(reference=2 * second.reference), third._replace(walk=third.walk[1:])]}
    (suite,) = suites("test_sets", tests, {"b": [first]})
    faults = {rule.column: message for rule, message in suite.faults()}
    assert faults.keys() == {"trained_on", "below_optimum", "infeasible"}
    assert "Not so in 1." in faults["trained_on"]


def test_tsplib_is_read_but_for_files_that_are_another_problem(open_data):
    source = InstanceSet(path=open_data / "routing/tsplib", optima=open_data / "routing/tsplib/optima.csv")
    sets = ingest("test_sets", {"all": source}, False, warnings := [])
    assert (len(sets["all"]), suites("test_sets", sets, {})[0].faults()) == (34, [])
    assert "bayg29.tsp, bays29.tsp, gr17.tsp, linhp318.tsp, si175.tsp" in warnings[0]


def test_optima_that_name_no_file_are_reported(tmp_path):
    for name in ("a", "b"):
        (tmp_path / f"{name}.tsp").write_text("EDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 3 4\n")
    (tmp_path / "optima.csv").write_text("name,optimum\nA.tsp,10\nc,7\n")
    sets = ingest("test_sets", {"own": InstanceSet(path=tmp_path, optima=tmp_path / "optima.csv")}, False, told := [])
    assert [case.reference for case in sets["own"]] == [10, None]
    assert "lacks 1 of the files' names" in told[0]


def trained(kind, cases, plan, kept=None, shape=SMALL):
    denoiser = training.first_weights(kind, shape, plan, 0, HERE)
    losses = training.train(denoiser, cases, cases[:2], plan, 0, HERE, kept or Kept())
    return denoiser, losses


def test_a_grid_is_trained_on():
    grid = Instance("grid", np.indices((21, 21)).reshape(2, -1).T.astype(float))
    _, losses = trained("tsp", [Case(grid, np.arange(441), 440)], Training(epochs=1, steps_per_epoch=1, batch_size=1))
    assert np.isfinite(losses).all()


def test_an_interrupted_training_ends_with_the_same_weights_and_course(tmp_path, monkeypatch):
    cases, plan = (
        labelled("cvrp"),
        Training(epochs=3, steps_per_epoch=2, batch_size=2, augment=True, validation_steps=1),
    )
    whole, _ = trained("cvrp", cases, plan)
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    calls, loss = iter(range(3)), training.loss
    with monkeypatch.context() as patch:
        patch.setattr(training, "loss", lambda *given: loss(*given) if next(calls, None) is not None else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            trained("cvrp", cases, plan, Kept(tmp_path))
    resumed, _ = trained("cvrp", cases, plan, Kept(tmp_path))
    torch.testing.assert_close(resumed.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    assert [(each.samples, each.gap) for each in resumed.course] == [(each.samples, each.gap) for each in whole.course]

    resumed.save(tmp_path)
    further, _ = trained("cvrp", cases, plan.model_copy(update={"weights": tmp_path}), shape=Network())
    assert ([each.samples for each in further.course], further.network.shape) == ([4, 8, 12, 16, 20, 24], SMALL)


@pytest.mark.parametrize("kind", ["tsp", "cvrp", "partition"])
def test_the_papers_form_trains_every_weight_that_reaches_the_logits(kind):
    shape = Network(layers=2, state=8, width=8, hidden_layers=1, probes=0, directed=True, dense_up_to=20)
    plan = Training(epochs=1, steps_per_epoch=4, batch_size=2, optimiser="adamw", weighting="paper")
    before = training.first_weights(kind, shape, plan, 0, HERE).network.state_dict()
    after = trained(kind, labelled("tsp" if kind == "tsp" else "cvrp"), plan, shape=shape)[0].network.named_parameters()
    still = {name.rsplit(".", 2)[0] for name, weights in after if torch.equal(weights, before[name])}
    assert still == {"layers.1.pull", "layers.1.node", "layers.1"}  # the last layer's nodes are read by nothing


def test_the_shipped_weights_are_small_and_tell_what_they_cost(checkout):
    for kind in ("tsp", "cvrp", "partition"):
        assert (checkout / f"src/studyline/studies/edisco/method/{kind}.safetensors").stat().st_size < 3e6
        recipe = (checkout / f"benchmarks/edisco_{kind}_weights.yaml").read_text()
        recipe = parse(EdiscoSettings, YAML(typ="safe").load(recipe), "")
        plan, shipped = recipe.training or recipe.partition, Denoiser.load(kind)
        assert shipped.network.shape == recipe.network
        assert shipped.course[-1].samples == plan.epochs * plan.steps_per_epoch * plan.batch_size


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"test_sets": {}}, "test_sets: there is none"),
        ({"training": {"epochs": 1}}, "nothing to train on"),
        ({"test_sets": {"a": {}}}, "either `path` or `generate`"),
        ({"test_sets": {"a": {"generate": {"count": 1, "capacity": 30}}}}, "expected `problem: cvrp`"),
        ({"test_sets": {"a": {"generate": {"count": 1, "size": [9, 5]}}}}, r"\[least, most\]"),
        ({"comparison": {"ablated_on": "b"}}, "expected some of the test sets: a"),
    ],
)
def test_settings_that_cannot_run_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        parse(EdiscoSettings, {"study": "edisco", "test_sets": {"a": {"generate": {"count": 1}}}} | keys, "")
