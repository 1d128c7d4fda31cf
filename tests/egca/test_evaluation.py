"""The split, the measure, the simulated paths, the claims and the commands."""

import json
import math

import numpy as np
import polars as pl
import pytest
from scipy.linalg import sqrtm
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.evidence.splits import PARTS
from studyline.settings import Compute, parse
from studyline.studies.egca import design
from studyline.studies.egca.data.images import Part, store_images, suite
from studyline.studies.egca.data.simulation import write_shapes
from studyline.studies.egca.evaluation import convergence
from studyline.studies.egca.evaluation.judge import Judge, frechet, moments
from studyline.studies.egca.evaluation.results import cost_to_reach, evaluate
from studyline.studies.egca.evaluation.runs import Arm, Scorer, Yardstick
from studyline.studies.egca.method.model import Blueprint
from studyline.studies.egca.settings import EgcaSettings, Files, Network, Preparation, Sampling, Split
from studyline.studies.egca.tools.commands import app
from studyline.studies.egca.tools.drawing import _seeds


def stored(folder, pixels, **arrays):
    folder.mkdir()
    np.savez(folder / "all.npz", images=pixels, **arrays)
    warnings = store_images(folder, Files(path=folder / "all.npz"), Preparation(size=4), Split(), False)
    return {part: {each.tobytes() for each in Part.load(folder, part).pixels} for part in PARTS}, warnings


def test_an_image_keeps_its_part_and_its_copies_are_in_no_other(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(300, 4, 4), dtype=np.uint8)
    few, _ = stored(tmp_path / "few", pixels[:30])
    more, warnings = stored(tmp_path / "more", np.concatenate([pixels[::-1], pixels[:40]]))
    assert all(few[part] < more[part] for part in PARTS)
    assert sum(map(len, more.values())) == len(set().union(*more.values())) == 300
    assert warnings == ["40 images were left out, as copies of others."]
    assert [rule.blocking for rule, _ in suite(tmp_path / "few").faults()] == [True, False]


def test_frechets_distance_is_the_textbooks():
    rng = np.random.default_rng(0)
    first, second = (rng.normal(shift, size=(200, 5)) @ rng.normal(size=(5, 5)) for shift in (0, 1))
    one, other = np.cov(first.T), np.cov(second.T)
    wanted = np.sum((first.mean(0) - second.mean(0)) ** 2) + np.trace(one + other - 2 * sqrtm(one @ other)).real
    assert frechet(moments(first), moments(second)) == pytest.approx(wanted)
    assert frechet(moments(first), moments(first)) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("labelled", [True, False])
def test_the_measure_tells_real_images_from_noise_and_from_copies(labelled, tmp_path):
    shapes = write_shapes(tmp_path / "shapes", 300)
    for file in [] if labelled else list(shapes.rglob("*.png")):
        file.rename(shapes / file.name)
    store_images(tmp_path, Files(path=shapes), Preparation(size=8), Split(), False)
    training = Part.load(tmp_path, "training")
    Judge.trained(training, Compute()).save(tmp_path)
    score, yardstick = Scorer(tmp_path, tmp_path), Yardstick.of(tmp_path, tmp_path, 100)
    scrambled = np.random.default_rng(0).permuted(training.pixels[:100].reshape(100, -1), axis=1).reshape(-1, 8, 8, 1)
    assert 0 < max(yardstick.floors) < score(scrambled)["test"]
    assert (yardstick.accuracy is not None) == labelled
    assert score(training.pixels)["novelty"] < 0.01
    assert score(Part.load(tmp_path, "validation").pixels)["novelty"] == 1


@pytest.fixture(scope="module")
def paths():
    pixels = np.random.default_rng(0).integers(256, size=(50, 4, 4, 1), dtype=np.uint8)
    return convergence.measure(pixels, design("cir"), 8000, 0, Compute(workers=1))


def test_simulated_paths_decay_at_the_eigenvalue_and_a_wrong_one_shows(paths):
    ratios = convergence.decay_ratios(paths)
    assert len(ratios) == 13
    assert [each.value for each in ratios.values()] == pytest.approx([1] * 13, abs=0.15)
    assert np.mean([each.value for each in ratios.values()]) == pytest.approx(1, abs=0.03)
    doubled = convergence.decay_ratios(paths.with_columns(pl.col("eigenvalue") * 2))
    assert doubled["Quartic"].value == pytest.approx(ratios["Quartic"].value / 2)


TEST = np.random.default_rng(0).normal(size=(500, 2))


def arm_of(pace, runs=(1, 1.1, 0.9)):
    rows = [
        {
            "run": run,
            "steps": steps,
            "sampler": sampler,
            "test": far,
            "moments": moments(TEST + (far / 2) ** 0.5).tolist(),
        }
        for run, factor in enumerate(runs)
        for steps in (10, 20, 30, 50, 70, 100)
        for far in [factor * 100 / (pace * steps) ** 0.5]
        for sampler in ("ddim", "ancestral")
    ]
    return Arm(Blueprint(design(), Network(), "noise", Sampling(), 4, 1), pl.DataFrame(rows), np.empty(0))


def test_claims_pair_runs_and_follow_the_curves(paths):
    assert cost_to_reach(arm_of(2.5), arm_of(1).curve()["distance"][-1]) == pytest.approx(0.4)
    arms = {"designed": arm_of(2), "linear": arm_of(1), "cosine": arm_of(3), "rescaled": arm_of(2, (1.05, 1.05, 0.9))}
    arms |= {"wide": arm_of(4), "wide_linear": arm_of(8), "slow": arm_of(0.5)}
    results = evaluate(arms, paths, Yardstick([1, 2], None, TEST), "simulated", 0)
    verdicts = {claim.claim.split(" (")[0].split(".")[0]: claim for claim in results.claims}
    cheaper = verdicts["With 30% less training, the design is as good as the default"]
    assert (cheaper.value, cheaper.verdict) == (pytest.approx(1.4**-0.5), "supported")
    assert verdicts["It beats the cosine schedule"].verdict == "not supported"
    assert verdicts["It beats a merely rescaled clock"].verdict == "inconclusive"
    assert verdicts["The variant wide beats the default"].value == pytest.approx(2**0.5)
    assert cheaper.low < cheaper.value < cheaper.high  # every run has the same ratio, so that is the test images' doing
    assert results.metrics["slow.cost"].value is None
    assert results.values["linear.cost"] == pytest.approx(1)


def test_a_variant_has_the_pipelines_keys_but_for_those_of_another_family():
    written = {"study": "egca", "images": {"simulated": 9}, "design": {"tolerance": 0.2, "deviation": 0.4}}
    written["variants"] = {"a": {"design": {"family": "cir"}}, "b": {"training": {"formulation": "noise"}}}
    a, b = parse(EgcaSettings, written, "file").variants.values()
    assert (a.design.tolerance, a.design.deviation, a.control) == (0.2, None, False)
    assert (b.design.deviation, b.control) == (0.4, True)
    with pytest.raises(InputError, match="a control or the design has such a name"):
        parse(EgcaSettings, written | {"variants": {"cosine": {}}}, "file")


def run(*arguments):
    outcome = CliRunner().invoke(app, [*arguments, "--json"])
    return json.loads(outcome.stdout), outcome.exception


def test_the_eigenvalue_command():
    shown, _ = run("eigenvalue", "--a", "1", "--b", "-tan(x)", "--lower", "-pi/2", "--upper", "pi/2", "--time", "1")
    assert shown["low"] < 2 < shown["high"]
    assert shown["eigenvalue"] == pytest.approx(2)
    assert shown["horizon"] == pytest.approx(math.log(100) / 2, rel=1e-3)
    assert shown["bounds"]["chi_square"] == pytest.approx(math.exp(-4), rel=1e-3)
    shown, error = run("eigenvalue", "--a", "1", "--b", "0", "--upper", "inf")
    assert isinstance(error, InputError)
    assert shown["eigenvalue"] is None
    assert "no spectral gap" in shown["errors"][0]
    assert "expected a number" in run("eigenvalue", "--a", "1", "--b", "0", "--upper", "x")[0]["errors"][0]


def test_the_design_command_gives_coefficients_that_the_other_takes(tmp_path):
    shown, _ = run("design", "--family", "jacobi", "--tolerance", "0.01", "--eigenvalue", "3")
    ends = [f"--{end}={shown[end]}" for end in ("lower", "upper")]
    assert run("eigenvalue", "--a", shown["a"], "--b", shown["b"], *ends)[0]["eigenvalue"] == pytest.approx(3, rel=1e-4)
    shown, _ = run("design", "--scheduler", str(tmp_path / "s"))
    assert json.loads((tmp_path / "s/scheduler_config.json").read_text())["num_train_timesteps"] == shown["steps"]


def test_predict_takes_a_count_or_a_table_of_seeds(tmp_path):
    assert _seeds(tmp_path / "3", 5) == [5, 6, 7]
    (file := tmp_path / "seeds.csv").write_text("Seed;note\n9;a\n\n2;b\n")
    assert _seeds(file, 0) == [9, 2]
    file.write_text("seed\n1.5\n-1\n4\n")
    for wrong, why in ((file, "rows 2, 3"), (tmp_path / "many", "number of images"), (0, "from 1 to")):
        with pytest.raises(InputError, match=why):
            _seeds(wrong, 0)
