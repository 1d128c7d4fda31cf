"""`solve`, as a command and as a function."""

import json

import numpy as np
import polars as pl
import pytest
import vrplib
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.studies.edisco import solve
from studyline.studies.edisco.method import solver
from studyline.studies.edisco.tools.commands import app

STOPS = "Name;X;Y;Demand\nmill;3;4;1\nyard;0;0;\n=farm;3;0;1\nport;-5;0;2\n"


def command(*arguments):
    done = CliRunner().invoke(app, ["solve", *map(str, arguments), "--json"])
    return json.loads(done.stdout)


def test_a_cvrplib_solution_is_what_the_fields_reader_takes_it_for(open_data, tmp_path):
    file = open_data / "routing/cvrplib/A/A-n33-k5.vrp"
    shown = command(file, "--output", tmp_path / "a.sol", "--plot", tmp_path / "a.svg", "--steps", 2)
    instance, written = vrplib.read_instance(file), vrplib.read_solution(tmp_path / "a.sol")
    lengths = np.floor(instance["edge_weight"] + 0.5)
    assert shown["routes"] == [[customer + 1 for customer in route] for route in written["routes"]]
    assert sorted(node for route in shown["routes"] for node in route) == list(range(2, 34))
    assert max(instance["demand"][route].sum() for route in written["routes"]) <= instance["capacity"]
    cost = sum(lengths[[0, *route], [*route, 0]].sum() for route in written["routes"])
    assert 661 <= cost == shown["cost"] == written["cost"] < 670
    assert "A-n33-k5" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(("name", "optimum"), [("berlin52", 7542), ("att48", 10628), ("ulysses22", 7013)])
def test_small_tours_are_optimal_in_their_own_metric(open_data, tmp_path, name, optimum):
    shown = command(open_data / f"routing/tsplib/{name}.tsp", "--output", tmp_path / "a.tour", "--steps", 2)
    (tour,), lines = shown["routes"], (tmp_path / "a.tour").read_text().splitlines()
    assert (shown["cost"], sorted(tour)) == (optimum, list(range(1, len(tour) + 1)))
    assert lines[lines.index("TOUR_SECTION") + 1 :] == [*map(str, tour), "-1", "EOF"]


def test_a_table_keeps_its_names_and_its_depot(tmp_path):
    (file := tmp_path / "stops.csv").write_text(STOPS)
    shown = command(file, "--output", tmp_path / "out.csv", "--capacity", 2, "--depot", "yard")
    assert (shown["cost"], shown["routes"]) == (22, [["mill", "=farm"], ["port"]])
    stops = [(1, 1, "mill", 5), (1, 2, "'=farm", 4), (1, 3, "yard", 3), (2, 1, "port", 5), (2, 2, "yard", 5)]
    assert pl.read_csv(tmp_path / "out.csv").rows() == stops


def test_a_failure_prints_one_object_and_writes_nothing(tmp_path):
    (file := tmp_path / "stops.csv").write_text(STOPS)
    for more, message in {
        (): "--capacity",
        ("--sampler", "magic"): "sampler",
        ("--plot", "a.doc"): "--plot",
        ("--capacity", 2, "--depot", "yard", "--weights", tmp_path): "edisco pipeline's model folder",
    }.items():
        shown = command(file, "--output", tmp_path / "a.sol", *more)
        assert (shown["cost"], shown["routes"]) == (None, [])
        assert message in shown["errors"][0]
    assert "overwrite" in command(file, "--output", file)["errors"][0]
    assert list(tmp_path.iterdir()) == [file]


def test_an_infeasible_solution_is_never_returned(monkeypatch):
    monkeypatch.setattr(solver.Searcher, "best", lambda *_: np.array([0, 1, 1, 3]))
    with pytest.raises(RuntimeError, match="does not visit node 2, 3 exactly once"):
        solve(np.eye(4, 2), method="distance")


def test_arrays_and_data_frames_are_solved_repeatably():
    points = np.random.default_rng(0).random((40, 2))
    first = solve(points, steps=2, search="none")
    assert first.routes == solve(pl.DataFrame(points, ["x", "y"]).to_pandas(), steps=2, search="none").routes
    assert first.routes != solve(points, steps=2, search="none", seed=1).routes
    with pytest.raises(InputError, match="only a CVRP"):
        solve(points, method="decomposed")
    with pytest.raises(InputError, match="Did you mean 'samples'"):
        solve(points, sample=2)


def test_places_on_the_globe_are_joined_across_the_date_line():
    places = pl.DataFrame({"lat": [0, 0, 0, 0], "lon": [179, -179, 178, -178]})
    assert solve(places).cost == pytest.approx(8 * 111.195, rel=1e-5)
