import pickle
import re
from pathlib import Path

import h5py
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.shots import Channel, read_shots
from studyline.studies.tokamak.data import gridding
from studyline.studies.tokamak.data.campaign import signals_of, write_campaign
from studyline.studies.tokamak.data.discharges import ROLES, suite
from studyline.studies.tokamak.data.machine import Machine
from studyline.studies.tokamak.data.reading import load_shots
from studyline.studies.tokamak.settings import Files, Gap, Simulated, Split, TokamakSettings
from studyline.studies.tokamak.tools.draft import draft_pipeline
from studyline.yaml_files import parse_yaml

SOURCE, SPLIT = Simulated(simulated=20, steps=20), Split(validation=0.25, test=0.25)


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    write_campaign(file := tmp_path_factory.mktemp("shots") / "shots.parquet", SOURCE)
    return pl.read_parquet(file)


def loaded(path, warn=pytest.fail, **keys):
    return load_shots(Files(path=path, **signals_of(SOURCE).model_dump() | keys), SPLIT, False, warn)


def saved(table, tmp_path):
    table.write_parquet(tmp_path / "shots.parquet")
    return tmp_path / "shots.parquet"


def by_value(wide):
    rows = wide.unpivot(index=["shot", "time"], variable_name="signal").drop_nulls()
    rho = pl.col("signal").str.extract(r"_([\d.]+)$").cast(pl.Float64)
    return rows.with_columns(rho=rho, signal=pl.col("signal").str.replace(r"_[\d.]+$", ""))


def write_by_diagnostic(wide, folder):
    for (name,), rows in by_value(wide).group_by("signal"):
        rows.drop("signal").rename({"value": name}).write_csv(folder / f"{name}.csv")


def write_by_radius(wide, folder):
    rows = by_value(wide)
    profiles = rows.drop_nulls("rho").pivot("signal", index=["shot", "time", "rho"])
    profiles.join(wide.select("shot", "time", "pinj", "tinj", "ech"), ["shot", "time"]).write_csv(folder / "a.csv")


WRITERS = {
    "a row for each value": lambda wide, folder: by_value(wide).write_parquet(folder / "a.parquet"),
    "a row for each radius": write_by_radius,
    "a file for each diagnostic": write_by_diagnostic,
    "shuffled and repeated": lambda wide, folder: (
        pl.concat([wide, wide[:9]]).sample(fraction=1, shuffle=True, seed=0).write_csv(folder / "a.csv")
    ),
    "German": lambda wide, folder: wide.rename(lambda name: name.upper().replace(".", ",")).write_csv(
        folder / "a.csv", separator=";", decimal_comma=True
    ),
    "mixed case": lambda wide, folder: (
        by_value(wide)
        .with_columns(
            signal=pl.when(pl.col("time") > 0.1).then(pl.col("signal").str.to_uppercase()).otherwise("signal")
        )
        .write_csv(folder / "a.csv")
    ),
    "other names": lambda wide, folder: wide.rename(
        lambda name: {"shot": "ShotNum", "time": "Time_s"}.get(name, re.sub(r"_([\d.]+)$", r"[\1]", name))
    ).write_excel(folder / "a.xlsx"),
}


@pytest.mark.parametrize("way", WRITERS)
def test_every_shape_of_table_gives_the_same_shots(way, wide, tmp_path):
    (tmp_path / "other").mkdir()
    WRITERS[way](wide, tmp_path / "other")
    found, expected = loaded(tmp_path / "other"), loaded(saved(wide, tmp_path))
    assert found.layout == expected.layout
    assert found.table.equals(expected.table)
    for role in ROLES:
        np.testing.assert_allclose(getattr(found, role), getattr(expected, role))
    assert expected.actuators == pytest.approx(wide.select("pinj", "tinj", "ech").to_numpy())
    assert np.isnan(expected.realtime).mean() == pytest.approx(0.05, abs=0.01)


def test_splits_are_by_shot_and_stay_as_the_data_grows(wide, tmp_path):
    shots = loaded(saved(wide, tmp_path))
    owners = [set(wide["shot"][shots.rows(part)]) for part in ("training", "validation", "test")]
    assert sum(map(len, owners)) == 20
    assert loaded(saved(wide.filter(pl.col("shot") > 1002), tmp_path)).table.equals(shots.table[2:])


def test_gaps_cut_a_shot_and_absent_signals_drop_it(wide, tmp_path):
    gappy = wide.filter((pl.col("shot") != 1001) | ~pl.col("time").is_between(0.01, 0.09))
    gappy, warnings = gappy.with_columns(pinj=pl.when(pl.col("shot") != 1002).then("pinj")), []
    shots = loaded(saved(gappy, tmp_path), warnings.append)
    assert shots.table.select("name", "length")[:2].rows() == [("1001", 15), ("1003", 20)]
    assert [each[-5:] for each in warnings] == ["1002.", "1001."]


@pytest.mark.parametrize(
    ("change", "keys", "cause"),
    [
        (lambda rows: rows.drop("time"), {}, "no column 'time'"),
        (lambda rows: rows.rename({"pinj": "pinjj"}), {}, "Did you mean 'pinjj'"),
        (lambda rows: pl.concat([rows, rows[:1].with_columns(pinj=0.0)]), {}, "rows 1, 401: two values"),
        (lambda rows: rows, {"step": 1e-9}, "files' unit"),
        (lambda rows: rows, {"step": 20}, "Check `step`"),
        (lambda rows: rows.head(60), {}, "fewer than two"),
        (lambda rows: by_value(rows).with_columns(rho=pl.col("rho") + pl.int_range(pl.len())), {}, "fixed radii"),
    ],
)
def test_mistakes_are_named(change, keys, cause, wide, tmp_path):
    with pytest.raises(InputError, match=cause):
        loaded(saved(change(wide), tmp_path), **keys)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows.with_columns(ech=pl.col("shot")), "vary within shots. Not so in ech"),
        (lambda rows: rows.with_columns(pl.col("^te_rt.*$") * 1000), "signal's unit. Not so in te_rt_0.1"),
        (lambda rows: rows.rename(lambda name: name.replace("te_rt_0.", "te_rt_ch")), "by its radius"),
        (lambda rows: rows, None),
    ],
)
def test_shots_that_cannot_teach_fail_the_check(change, cause, wide, tmp_path):
    faults = [fault for each in suite(loaded(saved(change(wide), tmp_path))) for _, fault in each.faults()]
    assert cause in faults[0] if cause else faults == []


def test_units_of_time_are_converted_if_named_and_otherwise_refused(wide, tmp_path):
    (folder := tmp_path / "both").mkdir()
    wide.drop("pinj").write_csv(folder / "profiles.csv")
    wide.select("shot", "pinj", time_ms=pl.col("time") * 1000).write_csv(folder / "beams.csv")
    assert loaded(folder).actuators[:, 0] == pytest.approx(wide["pinj"].to_numpy())
    wide.select("shot", "pinj", time=pl.col("time") * 1000).write_csv(folder / "beams.csv")
    with pytest.raises(InputError, match="one unit of time"):
        loaded(folder)


def test_late_times_in_single_precision_shift_no_signal(wide, tmp_path):
    late = loaded(saved(wide.with_columns((pl.col("time") + 45).cast(pl.Float32)), tmp_path))
    assert late.layout.step == pytest.approx(0.02, rel=2e-5)
    np.testing.assert_array_equal(late.realtime, loaded(saved(wide, tmp_path)).realtime)


def test_a_stray_channel_is_left_out_and_scalars_stay_out_of_profiles(wide, tmp_path):
    stray = wide.with_columns(pl.when(shot=1001).then(1).alias("te_1.0"), te0="pinj", radius="ech")
    shots = loaded(saved(stray, tmp_path), (warnings := []).append, state=["te", "rotation", "te0", "radius"])
    assert (shots.table.height, len(shots.layout.state), len(warnings)) == (20, 42, 1)
    with pytest.raises(InputError, match="'te_95' lies far"):
        loaded(saved(wide.with_columns(te_95="pinj"), tmp_path))
    assert len(loaded(tmp_path / "shots.parquet", state=["te", "rotation", "te_95"]).layout.of("te")) == 20
    names = ("ech_1", "mach_0.5", "ece_ch3", "q95")
    assert list(map(Channel.named, names)) == [("ech", 1), ("mach", 0.5), ("ece", 3), ("q95", None)]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 200), min_size=2, unique=True), st.integers(0, 19))
def test_no_later_sample_reaches_an_earlier_step(ticks, step):
    times, grid, channel = np.array(sorted(ticks)) / 10, np.arange(20.0), [Channel("x")]
    for held in (False, True):
        found = gridding.arrived({channel[0]: (times, times)}, channel, grid, 1, held=held)[step, 0]
        earlier = times[(times <= step) & (held | (times > step - 1))]
        assert found == earlier[-1] if len(earlier) else np.isnan(found)


def test_a_modulated_beam_counts_as_its_mean():
    times = np.arange(40) / 4
    shot = {Channel("pinj"): (times, np.tile([8.0, 0, 0, 0], 10))}
    assert gridding.commanded(shot, list(shot), np.arange(9.0), 1) == pytest.approx(2)


class Harmful:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def write_hdf5(folder, differences=True):
    rng = np.random.default_rng(0)
    states, actuators = (rng.normal(size=(20, 26, size)).cumsum(1) + 9 for size in (3, 2))
    names = {
        "state_space": ["betan_EFIT01", "rotation_component1", "rotation_component2"],
        "actuator_space": ["pinj", "D_tot"],
    }
    (folder / "info.pkl").write_bytes(pickle.dumps(names | {"scale": np.ones(3), "more": Harmful(folder / "ran")}))
    with h5py.File(folder / "full.hdf5", "w") as file:
        for name, values in (("states", states), ("actuators", actuators)):
            file[name] = values[:, :-1].reshape(500, -1)
            file[f"next_{name}"] = (values[:, 1:] - differences * values[:, :-1]).reshape(500, -1)
        file["shotnum"], file["time"] = np.repeat(1001.0 + np.arange(20), 25), np.tile(20.0 * np.arange(25), 20)
    return states, actuators


def test_a_draft_of_few_shots_holds_out_enough_of_them(tmp_path):
    rows = [(180_000 + shot, step / 50, shot + step, step, step % 3) for shot in range(24) for step in range(20)]
    pl.DataFrame(rows, ["shot", "time", "te_0", "te_0.5", "pinj"], orient="row").write_csv(path := tmp_path / "a.csv")
    drafted = parse(TokamakSettings, parse_yaml(draft_pipeline(path, str(path), {}), "draft"), "draft")
    assert load_shots(drafted.shots, drafted.split, False, pytest.fail).shots("test").height >= 5


def test_the_hdf5_layout_holds_differences_after_five_dirty_steps(tmp_path):
    states, actuators = write_hdf5(tmp_path)
    drafted = parse(TokamakSettings, parse_yaml(draft_pipeline(tmp_path, str(tmp_path), {}), "draft"), "draft")
    assert (drafted.control.target, drafted.shots.actuators, drafted.shots.replayed) == (
        "rotation",
        ("pinj",),
        ("D_tot",),
    )
    shots = load_shots(drafted.shots, SPLIT, False, pytest.fail)
    assert list(map(str, shots.layout.state)) == ["rotation_1", "rotation_2", "betan_EFIT01"]
    assert (shots.layout.step, shots.layout.has_realtime) == (20, False)
    assert shots.state == pytest.approx(states[:, 5:25, [1, 2, 0]].reshape(-1, 3))
    assert shots.actuators[:, 0] == pytest.approx(actuators[:, 6:, 0].ravel())
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["full.hdf5", "info.pkl"])
@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_off_file_is_named(name, share, tmp_path):
    write_hdf5(tmp_path)
    whole = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=name):
        read_shots(tmp_path, None)


def test_next_states_that_are_no_differences_are_refused(tmp_path):
    write_hdf5(tmp_path, differences=False)
    with pytest.raises(InputError, match="to hold differences"):
        read_shots(tmp_path, None)


def test_the_real_time_view_is_late_by_the_stated_delay():
    exact = Simulated(simulated=10, gap=Gap(delay=3, calibration=0, drift=0, noise=0, dropouts=0))
    prompt = exact.model_copy(update={"gap": exact.gap.model_copy(update={"delay": 0})})
    seen = []
    for source in (exact, prompt):
        machine, commands = Machine(source, [1, 2], np.ones((2, 3))), np.random.default_rng(0).uniform(1, 4, (9, 2, 3))
        seen.append([machine.command(each) or machine.signals() for each in commands])
    assert np.array_equal(seen[0][3:], seen[1][:-3])


@pytest.mark.slow
def test_torax_obeys_each_actuator_and_the_hidden_transport():
    from studyline.studies.tokamak.data.torax import TORAX

    delivered, transport = np.tile([20.0, 15, 5], (18, 1)), np.ones(18)
    delivered[[1, 2, 3], [0, 1, 2]], transport[4] = (40, 40, 20), 1.5
    advance = TORAX.start(18)
    te, _, ne = [advance(delivered, transport) for _ in range(30)][-1].swapaxes(0, 1)
    assert te[1, 0] > 1.4 * te[0, 0]
    assert te[2, 14] / te[0, 14] > te[2, 0] / te[0, 0] > 1.2
    assert ne[3, 0] > 1.1 * ne[0, 0]
    assert te[4, 0] < 0.8 * te[0, 0]
    assert te[17] == pytest.approx(te[0])


def test_the_limit_holds_for_a_folder_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("studyline.sources.shots.MOST_VALUES", 5)
    for shot in (1, 2):
        pl.DataFrame({"shot": shot, "time": [0, 1, 2], "te": 1.0}).write_csv(tmp_path / f"{shot}.csv")
    assert len(read_shots(tmp_path / "1.csv", None)) == 1
    with pytest.raises(InputError, match=r"2\.csv: with it, the shots have more than 5 values"):
        read_shots(tmp_path, None)


@pytest.mark.parametrize("lost", [0.1, 0.9])
def test_a_scalar_is_whole_whichever_radius_drops_out(lost):
    rows = pl.DataFrame({"shot": 1, "time": [0, 0, 1, 1], "rho": [0.1, 0.9] * 2, "te": range(4), "pinj": [5, 5, 7, 7]})
    (shot,) = read_shots(rows.remove(time=1, rho=lost), None).values()
    assert [values.tolist() for channel, (_, values) in shot.items() if channel.signal == "pinj"] == [[5, 7]]
