"""Networks, proxies, the score, the front, the picks and the commands."""

import json
import math
from contextlib import nullcontext
from copy import deepcopy
from itertools import product

import numpy as np
import polars as pl
import pynvml
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from typer.testing import CliRunner

from studyline.errors import InputError, UnavailableError
from studyline.studies.eenas import build, log_z_score, proxies, search
from studyline.studies.eenas.data.architectures import Cell, Mobile, architecture_of
from studyline.studies.eenas.data.cells import read_cells
from studyline.studies.eenas.data.energy import Measurements
from studyline.studies.eenas.evaluation.accuracy import Picks, chosen_on
from studyline.studies.eenas.method.ranking import log_ranks, spearman
from studyline.studies.eenas.method.search import computed_proxies, evolve, first_candidates, pareto_front
from studyline.studies.eenas.settings import CellFiles, EnergyFiles, SimulatedCells, Split
from studyline.studies.eenas.tools import measuring
from studyline.studies.eenas.tools.commands import app

MOBILENET_V2 = "r224-s32-16x1k3e1-24x2k3e6-32x3k3e6-64x4k3e6-96x3k3e6-160x3k3e6-320x1k3e6"


@pytest.mark.parametrize(("space", "seed"), list(product([Mobile, Cell], range(4))))
def test_an_architecture_has_the_size_of_the_module_that_its_name_builds(space, seed):
    architecture = space.random(rng := np.random.default_rng(seed)).mutated(rng)
    assert architecture_of(str(architecture)) == architecture
    counted = measuring.size_of(build(str(architecture)), architecture.size.input_size)
    assert counted[: 3 if space is Cell else 2] == architecture.size[: 3 if space is Cell else 2]


def test_mobilenet_v2_has_the_size_that_the_timm_tables_give_it():
    assert architecture_of(MOBILENET_V2).size[:3] == pytest.approx((3_504_872, 300_775_272, 32_482_256), rel=2e-4)
    assert build(MOBILENET_V2, classes=7)(torch.zeros(2, 3, 32, 32)).shape == (2, 7)


def test_synflow_ignores_the_batch_and_the_others_do_not_and_the_network_is_left_alone():
    torch.manual_seed(0)
    network, batches = build("(2, 3, 0, 4, 3, 1)").eval(), torch.randn(2, 12, 3, 8, 8)
    before = deepcopy(network.state_dict())
    first, second = (proxies(network, each) for each in batches)
    assert {name for name in first if first[name] != second[name]} == {"nwot", "jacov", "snip", "epe_nas", "grad_norm"}
    assert all(torch.equal(each, before[name]) for name, each in network.state_dict().items())
    assert not network.training


def test_proxies_of_a_two_layer_network_by_hand():
    torch.manual_seed(0)
    first, second = nn.Linear(6, 16, bias=False), nn.Linear(16, 3, bias=False)
    rows, labels = torch.randn(4, 6), torch.tensor([0, 1, 2, 0])
    found = proxies(network := nn.Sequential(first, nn.ReLU(inplace=True), second), rows, labels)
    nn.functional.cross_entropy(network(rows), labels).backward()
    one, two = first.weight.detach().numpy(), second.weight.detach().numpy()
    active = rows.numpy() @ one.T > 0
    spectrum = np.linalg.eigvalsh(np.corrcoef((active * two.sum(0)) @ one)) + 1e-5
    assert found["synflow"] == pytest.approx(math.log1p(2 * (abs(two) @ abs(one)).sum()))
    assert found["nwot"] == pytest.approx(np.linalg.slogdet((active[:, None] == active).sum(2))[1])
    assert found["jacov"] == pytest.approx(-(np.log(spectrum) + 1 / spectrum).sum(), rel=1e-4)
    assert found["snip"] == pytest.approx(sum((each * each.grad).abs().sum().item() for each in network.parameters()))
    assert math.isnan(proxies(build("(1, 1, 1, 1, 1, 1)"), torch.randn(4, 3, 8, 8), names=["jacov"])["jacov"])


@pytest.mark.slow
def test_our_proxies_are_near_the_published_ones(open_data):
    cells, _ = read_cells(CellFiles(path=open_data / "vision_control/nas201"), Split())
    names = ["synflow", "nwot", "zen", "l2_norm"]
    for name, *published in cells.filter(part="validation").gather_every(400).select("name", *names).rows():
        assert computed_proxies(architecture_of(name), names, 0) == pytest.approx(published, rel=0.04)


def test_the_scores_have_the_correlations_that_were_found_independently(open_data):
    cells, _ = read_cells(CellFiles(path=open_data / "vision_control/nas201"), Split())
    three = cells.select("synflow", "nwot", "jacov")
    found = [spearman(rule(three), cells["accuracy"]) for rule in (log_z_score, log_ranks)]
    assert found == pytest.approx([0.835, 0.869], abs=1e-3)


def test_the_log_z_score_keeps_signs_and_sets_a_failed_row_last():
    values = np.expm1([[1, 3], [2, 2], [3, 1], [0, np.nan]]) * [1, -1]
    assert log_z_score(values) == pytest.approx([-(6**0.5), 0, 6**0.5, -np.inf])


def test_log_ranks_prefer_an_all_rounder_to_one_extreme_proxy_and_set_a_failed_row_last():
    values = [[1e30, 1], [3, 3.01], [2, 3], [1, 3.02], [np.nan, 9]]
    assert log_ranks(values) == pytest.approx([*np.log(np.array([4, 9, 4, 4]) / 16), -np.inf])


def test_proxies_are_chosen_without_the_test_cells():
    cells, _ = read_cells(SimulatedCells(simulated=400), Split())
    is_test = pl.col("part") == "test"
    chosen = chosen_on(cells, None)
    assert chosen_on(cells.with_columns(snip=pl.when(is_test).then("accuracy").otherwise("snip")), None) == chosen
    leaked = chosen_on(cells.with_columns(snip=pl.when(~is_test).then("accuracy").otherwise("snip")), None)
    assert leaked == {"log_ranks": ("snip",), "log_z": ("snip",)}


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6)), min_size=1, max_size=30))
def test_the_front_equals_brute_force(points):
    beaten = {p for p in points for q in points if q != p and q[0] <= p[0] and q[1] >= p[1]}
    assert [points[index] for index in pareto_front(*zip(*points, strict=True))] == sorted(set(points) - beaten)


def test_evolution_scores_only_what_fits_and_beats_as_many_random_draws():
    def bound(architectures):
        return np.array([each.size.macs for each in architectures])

    def measure(architecture):
        return [architecture.size.params]

    candidates = first_candidates(Mobile, rng := np.random.default_rng(0))
    found = evolve(candidates, bound, 1e8, measure, "log_ranks", 150, rng)
    assert len(found) == 150
    assert bound(found).max() <= 1e8
    assert max(found.values()) > max([measure(each) for each in candidates if each.size.macs <= 1e8][:150])
    assert evolve(candidates, bound, 1e3, measure, "log_ranks", 150, rng) == {}
    assert list(evolve(candidates, bound, Mobile.smallest().size.macs, measure, "log_ranks", 150, rng)) == [
        Mobile.smallest()
    ]


def test_picks_go_by_prediction_and_are_scored_by_measurement():
    cells = {"name": list("abcd"), "accuracy": [80.0, 90, 85, 95], "log_z": [1, 2, 4, 3], "largest": [4, 3, 2, 1]}
    energy = {"name": list("abcd"), "energy_mj": [1.0, 2, 4, 9], "high_mj": [1.5, 2.5, 2.8, 9.5], "router": 0.0}
    picks = Picks(pl.DataFrame(cells), pl.DataFrame(energy | {"fold": "architectures", "part": "test", "gpu": "g"}))
    picks.budgets = np.array([1.2, 3])
    found = {
        name: {key: each[1] for key, each in picks.outcomes(name).items()} for name in ("log_z", "largest", "random")
    }
    assert found["log_z"] == {"accuracy": 85, "regret": 5, "broke": 1}
    assert found["largest"] == {"accuracy": 80, "regret": 10, "broke": 0}
    assert found["random"] == pytest.approx({"accuracy": 85, "regret": 5, "broke": 1 / 3})
    assert np.isnan(picks.outcomes("log_z")["accuracy"][0])
    picks.budgets = np.full(30, 2.6)
    assert picks.means("log_z", 50, 0)["broke"].share_of == 1  # one pick kept to them all, which shows little


def run(*arguments):
    outcome = CliRunner().invoke(app, list(arguments))
    return outcome.stdout, outcome.exception


def test_a_search_gives_a_front_of_unverified_picks_that_build(tmp_path):
    shown, _ = run(
        "search",
        "--gpu",
        "a100",
        "--budget-mj",
        "12",
        "--evaluations",
        "6",
        "--json",
        "--output",
        str(tmp_path / "a.csv"),
    )
    front = pl.DataFrame(json.loads(shown)["front"])
    assert front["high_mj"].max() <= 12
    assert front["high_mj"].is_sorted(descending=True)
    assert front["score"].is_sorted(descending=True)
    assert set(front["status"]) == {"unverified"}
    assert pl.read_csv(tmp_path / "a.csv")["architecture"].equals(front["architecture"])
    for name, params in front.select("architecture", "params").rows():
        assert sum(each.numel() for each in build(name).parameters()) == params


@pytest.mark.parametrize("space", ["mobile", "nas201"])
def test_an_impossible_budget_returns_nothing_and_says_so(space):
    shown, error = run("search", "--gpu", "TX2", "--budget-mj", "0.01", "--space", space, "--json")
    assert json.loads(shown)["front"] == []
    assert isinstance(error, InputError)
    assert "the cheapest needs" in str(error)


def test_a_measured_pick_is_held_to_its_measurement(tmp_path):
    others = [Mobile.random(np.random.default_rng(seed)) for seed in range(4)]
    rows = {"architecture": map(str, others), "gpu": "L4", "energy_mj": [0.5, 40, 50, 60]}
    pl.DataFrame(rows).write_csv(file := tmp_path / "four.csv")
    front = search("L4", 0.5, calibration=file)
    assert front.select("status", "mode", "high_mj").rows() == [("measured", "calibrated", 0.5)]


def test_the_docs_example(blocks):
    names = {}
    exec(blocks("eenas.md", "python")[0], names)
    assert len(names["scores"]) == len(names["front"]) > 0


class Card:
    """300 W, a batch in 7 ms, and a counter that moves every 100 ms."""

    now = 0.037

    def finish(self):
        self.now += 0.007

    def millijoules(self):
        return 1e9 + 300 * 100 * (self.now // 0.1)


def test_the_window_opens_and_closes_on_the_counters_ticks():
    card = Card()
    found = measuring.per_batch(lambda: None, card.finish, card.millijoules, 1, lambda: card.now)
    assert found == pytest.approx((2100, 300), rel=0.01)
    with pytest.raises(UnavailableError, match="does not move"):
        measuring.per_batch(lambda: None, card.finish, lambda: 0, 1, lambda: card.now)


def test_measure_says_that_there_is_no_gpu(tmp_path, monkeypatch):
    def absent():
        raise pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    monkeypatch.setattr(pynvml, "nvmlInit", absent)
    _, error = run("measure", "--output", str(tmp_path / "a.csv"))
    assert isinstance(error, UnavailableError)
    assert "no NVIDIA GPU" in str(error)
    assert not list(tmp_path.iterdir())


def test_what_measure_writes_is_read_back(tmp_path, monkeypatch):
    monkeypatch.setattr(measuring, "gpu_meter", lambda: nullcontext(measuring.Meter("NVIDIA H100 80GB HBM3", None)))
    monkeypatch.setattr(measuring, "_measured", lambda *_: {"energy_mj": 40.0, "watts": 500.0, "batch": 256})
    file = tmp_path / "a.csv"
    assert run("measure", MOBILENET_V2, "--sample", "2", "--output", str(file))[1] is None
    table, _ = Measurements.read(EnergyFiles(path=file), Split())
    assert table.rows.select("name", "gpu", "energy_mj", "params").row(0) == (
        MOBILENET_V2,
        "H100 SXM5 80 GB",
        40,
        3_504_872,
    )
    assert "it exists" in str(run("measure", "--output", str(file))[1])
