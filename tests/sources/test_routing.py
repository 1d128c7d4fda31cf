"""Routing instances and solutions, as they are published and as people save them."""

import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.sources.routing import instance as instances
from studyline.sources.routing import tsplib
from studyline.sources.routing.files import Folder, read_instance, read_lines
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.solutions import read_solution, solution_text

FORM = PointsFormat()
VRP = """\
NAME : a
TYPE : CVRP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 5
NODE_COORD_SECTION
1 0 0
2 30 40
3 30 0
4 -5 0
DEMAND_SECTION
1 0
2 2
3 3
4 4
DEPOT_SECTION
1
-1
EOF
"""
TABLE = "id,x,y,demand\n1,0,0,0\n2,30,40.5,2\n3,30,0,3\n"


def read(folder, text, name="a.vrp", **options):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_instance(folder / name, PointsFormat(**options))


@pytest.mark.parametrize(("name", "published"), [("pcb442", 221440), ("att532", 309636), ("gr666", 423710)])
def test_the_tour_in_order_has_its_published_length(open_data, name, published):
    instance = read_instance(open_data / f"routing/tsplib/{name}.tsp", FORM)
    assert instance.cost(np.arange(instance.size)) == published


def test_published_solutions_reproduce_their_costs(open_data):
    optima = dict(pl.read_csv(open_data / "routing/tsplib/optima.csv").select("name", "optimum").rows())
    folder, checked = Folder(open_data / "routing"), 0
    for file in folder.instances:
        if file.suffix == ".vrp":
            optima[file.stem] = int(file.with_suffix(".sol").read_text().split()[-1])
        elif not (file.parent / f"tours/{file.stem}.sol").exists():
            continue
        walk = folder.solution(file, instance := read_instance(file, FORM), FORM)
        assert (instance.fault_of(walk), instance.cost(walk)) == (None, optima[file.stem])
        checked += 1
    assert checked == 35


def test_a_line_set_has_its_published_mean(open_data):
    solved = read_lines(open_data / "routing/uniform/tsp500_concorde_first32.txt", FORM)
    assert np.mean([instance.cost(walk) for instance, walk in solved]) == pytest.approx(16.53096, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "message"),
    [*((name, "has no geometry") for name in ("gr17", "bays29", "bayg29", "si175")), ("linhp318", "FIXED_EDGES")],
)
def test_other_problems_are_refused(open_data, name, message):
    with pytest.raises(tsplib.UnsupportedError, match=message):
        read_instance(open_data / f"routing/tsplib/{name}.tsp", FORM)


@pytest.mark.parametrize(
    "text",
    [
        VRP.replace(" : ", ": "),
        VRP.replace(" : ", " "),
        VRP.replace(" ", "\t").replace("\n", "\t\r\n"),
        VRP.lower(),
        "\ufeff" + VRP.replace("\n", "\n\n  "),
        VRP.replace("30 40", "3.0e+01 4.0E1").replace("EOF\n", ""),
        VRP.replace("_SECTION", "_SECTION :").replace("CVRP", "CVRP (someone)"),
        VRP.replace("2 30 40\n3 30 0", "3 30 0\n2 30 40").replace("3 3\n4 4", "4 4\n3 3"),
        VRP.replace("DIMENSION : 4\n", "DISTANCE : 0\n").replace("DEPOT_SECTION\n1\n-1\n", ""),
        "Our deliveries, week 3\n" + VRP + "notes 1 2",
        b"COMMENT : Gr\xf6tschel\n" + VRP.encode(),
    ],
)
def test_spellings_of_a_library_file_give_the_same_instance(tmp_path, text):
    assert read(tmp_path, text, "a.txt").digest == read(tmp_path, VRP).digest


def test_a_gzipped_file_is_read_and_a_cut_one_refused(tmp_path):
    packed = gzip.compress(VRP.encode())
    assert read(tmp_path, packed, "a.vrp.gz").name == "a"
    with pytest.raises(InputError, match="cut off"):
        read(tmp_path, packed[:-30], "a.vrp.gz")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 -5 0\n", "", "DIMENSION is 4, but 3 nodes"),
        ("4 4\n", "", "node 4: expected both"),
        ("30 40", "30,5 40", "line 8: expected `node x y`"),
        ("30 40", "nan 40", "line 8"),
        ("3 30 0", "2 30 0", "lists node 2 twice"),
        ("4 4", "4 6", "node 4: expected a demand within the capacity of 5"),
        ("4 4", "4 -1", "node 4: expected a demand of 0 or more"),
        ("CAPACITY : 5", "", "no CAPACITY"),
        ("CAPACITY : 5", "CAPACITY : many", "CAPACITY: expected a number"),
        ("CAPACITY : 5", "CAPACITY : 5\nVEHICLES : 1", "cannot carry"),
        ("CAPACITY : 5", "CAPACITY : 5\nDISTANCE : 90", "DISTANCE cannot be honoured"),
        ("1\n-1", "1\n2\n-1", "Several depots"),
        ("1\n-1", "2\n-1", "no demand at the depot"),
        ("EOF", "TIME_WINDOW_SECTION\n1 0 9", "TIME_WINDOW_SECTION cannot be honoured"),
        ("EUC_2D", "MAN_2D", "found MAN_2D"),
        ("CVRP", "ATSP", "found ATSP"),
        ("CVRP", "TSP", "TYPE is TSP, but"),
        (VRP, "", "no NODE_COORD_SECTION"),
    ],
)
def test_a_faulty_library_file_is_refused_with_its_cause(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, VRP.replace(old, new))


def test_too_many_nodes_are_refused_before_all_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(tsplib, "MOST_NODES", 2)
    monkeypatch.setattr(instances, "MOST_NODES", 2)
    for text, name in ((VRP + "\0", "a.vrp"), (TABLE, "a.csv")):
        with pytest.raises(InputError, match="expected 2 to 2 nodes"):
            read(tmp_path, text, name)


@settings(max_examples=200, deadline=None, derandomize=True)
@given(st.integers(0, len(VRP)), st.integers(0, 12), st.text("0123456789 .-e\n:_AESx#", max_size=6))
def test_any_edit_of_a_file_is_read_or_refused(tmp_path_factory, start, length, text):
    try:
        instance = read(tmp_path_factory.getbasetemp(), VRP[:start] + text + VRP[start + length :])
    except InputError:
        return
    alone = instances.walk_of([node] for node in range(1, instance.size + 1))
    assert instance.fault_of(alone if instance.problem == "cvrp" else np.arange(instance.size)) is None


def test_solutions_come_back_with_the_depot_elsewhere_and_other_numbers(tmp_path):
    instance = read(tmp_path, VRP.replace("1 0\n2 2\n3 3", "1 3\n2 2\n3 0").replace("1\n-1", "3\n-1"))
    tour = read(tmp_path, "EDGE_WEIGHT_TYPE: ATT\nNODE_COORD_SECTION\n0 0 0\n7 1 1\n9 2 5\n", "a.tsp")
    assert instance.named(range(4)) == [3, 1, 2, 4]
    for each, walk in ((instance, [0, 2, 1, 0, 3]), (tour, [2, 0, 1])):
        (tmp_path / "a.sol").write_text(solution_text(each, np.array(walk)))
        assert read_solution(tmp_path / "a.sol", each, FORM).tolist() == walk
    (tmp_path / "concorde.sol").write_text("3\n0 2\n1\n")
    assert read_solution(tmp_path / "concorde.sol", tour, FORM).tolist() == [0, 2, 1]


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace(",", ";").replace(".", ","),
        TABLE.upper().replace(",", "\t"),
        "Deliveries\n\n" + TABLE.replace("\n", "\r\n\r\n"),
        "Y,X,Demand\n0,0,\n40.5,30,2\n0,30,3\n",
    ],
)
def test_spellings_of_a_table_give_the_same_instance(tmp_path, text):
    assert read(tmp_path, text, "a.csv", capacity=5).digest == read(tmp_path, TABLE, "a.csv", capacity=5).digest


@pytest.mark.parametrize(
    "text", ["0.5,1\n2,3\n4,5\n", "5e-1 1\n\n2  3\n4 5", "1,0.5,1\n2,2,3\n3,4,5\n", "0,5;1\n2;3\n4;5\n"]
)
def test_bare_coordinates_need_no_header(tmp_path, text):
    assert read(tmp_path, text, "a.csv").coordinates.tolist() == [[0.5, 1], [2, 3], [4, 5]]


@pytest.mark.parametrize("text", ["x y\n{}", "# x,y\n{}", "3\n{}", "{}EOF\n", "1.0e+00 .5 1\n2.0e+00 2 3\n3.0e+00 4 5"])
def test_coordinates_as_programs_dump_them(tmp_path, text):
    instance = read(tmp_path, text.format("0.5 1\n2 3\n4 5\n"), "a.txt")
    assert (instance.coordinates.tolist(), instance.named([0, 2])) == ([[0.5, 1], [2, 3], [4, 5]], [1, 3])


def test_ids_are_numbers_unless_that_would_change_them(tmp_path):
    for written, expected in {("4.0", "7.0"): [4, 7], ("007", "8"): ["007", "8"]}.items():
        assert read(tmp_path, "id,x,y\n{},0,0\n{},1,1\n".format(*written), "a.csv").named([0, 1]) == expected


def test_a_delivery_table_is_read_by_its_likely_columns(tmp_path):
    text = "city,Order ID,X,Y,lat,lon,Demand (kg),vehicle_capacity\nLeeds,100,1,1,53,-1,0,9\nLeeds,104,2,2,54,-2,4,9\n"
    instance = read(tmp_path, text, "a.csv")
    assert (instance.named([0, 1]), instance.coordinates[1].tolist()) == ([100, 104], [54, -2])
    assert (instance.demands.tolist(), instance.capacity) == ([0, 4], 9)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE, "--capacity"),
        ("x,y\n1,2\n3,\n", "row 3, column 'y': expected a value"),
        ("id,x,y\n1,1,2\n1,3,4\n", "1 stands twice"),
        ("lat,lon\n120,2\n3,4\n", "node 1: expected a latitude"),
        ("x,y\n1,2\n", "expected 2 to"),
        (",a,b\na,0,3\nb,3,0\n", "has no geometry"),
        ("0,3,4\n3,0,5\n4,5,0\n", "has no geometry"),
        ("x,y,due_date\n1,2,3\n4,5,6\n", "'due_date' cannot be honoured"),
        ("x,y,demand_kg,demand_m3\n1,2,0,0\n4,5,6,1\n", "could each be the demand"),
        ("0,1\n0.3,0.2\n0.5,0.9\n", "a point or a header"),
        ("1 2\n3 4\n5\n", "line 3: expected `x y`"),
        ("x,y,z\n1,2,3\n4,5,6\n", "column 'z'"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text, "a.csv")
