"""The survey of a model, its resuming, and the claims."""

from functools import reduce
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from studyline.errors import InputError
from studyline.evidence.results import Results
from studyline.kept import Kept
from studyline.learning.language.decoder import Decoder
from studyline.settings import Compute
from studyline.studies.jacobians.data.contexts import cut_contexts
from studyline.studies.jacobians.evaluation.results import evaluate
from studyline.studies.jacobians.method.model import Linearisation
from studyline.studies.jacobians.method.spectra import MEASURES, Schur, effective_rank
from studyline.studies.jacobians.method.survey import Survey, survey
from studyline.studies.jacobians.settings import Analysis, Contexts, Evaluation


@pytest.fixture
def run(small_model):
    decoder = Decoder.load(small_model())
    text = " ".join(f"rope {number} deck" for number in range(200))
    contexts = cut_contexts([text], decoder.tokens, Contexts(count=2, tokens=6, graph_tokens=60), 0)

    def surveyed(folder):
        return survey(decoder, contexts, Analysis(surgeries=(0.5,)), 0, Compute(workers=1), Kept(folder))

    return SimpleNamespace(decoder=decoder, contexts=contexts, survey=surveyed)


def test_the_ranks_are_those_of_each_contexts_own_product(run, tmp_path):
    found, point = run.survey(tmp_path), Linearisation(run.decoder, run.contexts["tokens"].to_list()[1])
    jacobians = [point.jacobian(layer).double().numpy() for layer in (2, 1, 0)]
    assert found.grid("rank")[1, -1] == pytest.approx(effective_rank(reduce(np.matmul, jacobians)))
    halved = [schur.operated(schur.upper / 2) for schur in map(Schur.of, jacobians)]
    assert found.grid("rank_keeping_0.5")[1, -1] == pytest.approx(effective_rank(reduce(np.matmul, halved)))
    assert found.grid("column_norms")[1, 0] == pytest.approx(np.linalg.norm(jacobians[-1], axis=0), 1e-5)


def test_a_stopped_survey_goes_on_after_its_last_whole_layer(run, tmp_path, monkeypatch):
    whole, asked, jacobian = run.survey(tmp_path / "whole"), [], Linearisation.jacobian

    def stopping(point, layer):
        asked.append(layer)
        if len(asked) == 6:
            raise InterruptedError
        return jacobian(point, layer)

    monkeypatch.setattr(Linearisation, "jacobian", stopping)
    with pytest.raises(InterruptedError):
        run.survey(tmp_path / "stopped")
    resumed = run.survey(tmp_path / "stopped")
    assert asked == [0, 0, 1, 1, 2, 2, 2, 2]
    assert_frame_equal(resumed.measures, whole.measures, check_exact=True)
    assert_frame_equal(resumed.layers, whole.layers, check_exact=True)


def test_too_little_disk_is_refused_beforehand(run, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match=r"contexts\.count: the running products of 2 contexts"):
        run.survey(tmp_path)


def planted(effect, seed):
    """With an effect, all that the paper reports. Without, noise."""
    rng, rows = np.random.default_rng(seed), []
    shares = rng.random((16, 60))
    for layer in range(16):
        for context in range(12):
            rising = {name: effect * layer + rng.normal() for name in MEASURES}
            ranks = {"rank": -2 * effect, "rank_units_permuted": 0, "rank_upper_shuffled": 0, "rank_keeping_0": 0}
            norms = effect * (layer - 7.5) / 4 * shares[layer] + rng.normal(size=60)
            rows.append(
                {"layer": layer, "context": context, **rising, "henrici": -rising["henrici"]}
                | {name: 20 * np.exp(log + rng.normal(scale=0.1)) for name, log in ranks.items()}
                | {"column_norms": norms.tolist()}
            )
    return Survey(pl.DataFrame(rows), pl.DataFrame({"community": [[0] * 60] * 16, "participation": shares.tolist()}))


@pytest.mark.parametrize(
    ("trained", "untrained", "supported"),
    [
        (1, 0, [True] * 14),
        (1, 1, [True, False] * 7),
        (0, 1, [False] * 14),
        (-1, -2, [False] * 10 + [True, False] + [True, False]),
    ],
)
def test_claims_need_both_an_effect_and_its_absence_before_training(tmp_path, trained, untrained, supported):
    surveys = {"trained": planted(trained, 0), "untrained": planted(untrained, 1)}
    contexts = pl.DataFrame({"unit": range(12), "probed": True})
    evaluate(tmp_path, surveys, contexts, "simulated", Evaluation(resamples=100, permutations=200), 0)
    assert [claim.verdict == "supported" for claim in Results.load(tmp_path).claims] == supported


def test_a_few_contexts_support_nothing(tmp_path):
    surveys = {"trained": planted(1, 0), "untrained": planted(0, 1)}
    contexts = pl.DataFrame({"unit": [0, 1] * 6, "probed": True})
    evaluate(tmp_path, surveys, contexts, "simulated", Evaluation(resamples=100, permutations=200), 0)
    assert {claim.verdict for claim in Results.load(tmp_path).claims} == {"inconclusive"}


def test_a_surgery_that_lowers_the_rank_is_not_said_to_open_the_bottleneck(tmp_path):
    found = planted(1, 0)
    surveys = {
        "trained": Survey(found.measures.with_columns(rank_keeping_0=pl.col("rank") / 2), found.layers),
        "untrained": found,
    }
    evaluate(
        tmp_path, surveys, pl.DataFrame({"unit": range(12), "probed": True}), "simulated", Evaluation(resamples=20), 0
    )
    assert [claim.verdict for claim in Results.load(tmp_path).claims[8:10]] == ["not supported"] * 2
