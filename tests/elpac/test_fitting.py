"""What fitted models do, on simulated cohorts whose answers leave wide margins."""

import numpy as np
import polars as pl
import pytest
import torch
from polars.testing import assert_frame_equal
from scipy.stats import kstest, spearmanr

from studyline import InputError
from studyline.settings import Compute
from studyline.sources.table import Table
from studyline.studies import elpac
from studyline.studies.elpac.data.cohort import HEALTHY, anchors, type_cohort, visit_weights
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.evaluation.folds import cross_validate
from studyline.studies.elpac.evaluation.scoring import loading_cosine
from studyline.studies.elpac.method import structure
from studyline.studies.elpac.method.standardise import Standardiser
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import SIMULATED_DESIGN as DESIGN
from studyline.studies.elpac.settings import SimulatedSource

BRIEF = elpac.TrainingSettings(restarts=1, steps=25, encoder_steps=25)
SHORT = elpac.TrainingSettings(restarts=2, steps=100, encoder_steps=25)
PLAIN = elpac.ModelSettings(subtypes=1, axes=0)
SMALL = elpac.ModelSettings(subtypes=2, axes=1, grid_points=11, components=4)
AUTO = elpac.ModelSettings(subtypes="auto", axes="auto", grid_points=15, components=6)
PLASMA = list(DESIGN.modalities["plasma"])


def typed(table):
    return type_cohort(Table.from_frame(table), DESIGN)


@pytest.fixture(scope="module")
def training():
    return simulate(SimulatedSource(seed=7, people=700))


@pytest.fixture(scope="module")
def new():
    simulation = simulate(SimulatedSource(seed=7, people=1400, repeat_visits=0))
    return simulation.table.tail(700), simulation.truth.tail(700)


@pytest.fixture(scope="module")
def model(training):
    return elpac.fit(training.table, DESIGN, elpac.ModelSettings(subtypes=2, axes=3))


def test_stages_and_axes_are_recovered(model, training, new):
    predicted, true_stage = model.predict(new[0]), new[1]["stage"]
    assert spearmanr(predicted["stage"], true_stage).statistic > 0.9
    assert true_stage.is_between(predicted["stage_low"], predicted["stage_high"]).mean() > 0.78
    assert loading_cosine(model, training.loadings) > 0.9
    assert model.encoder_divergence(model.standardise(typed(new[0]))).mean() < 0.02
    assert not structure.unidentified_pairs(model)
    assert not structure.idle_axes(model)


def test_a_hidden_modality_has_uniform_transforms_and_intervals_in_its_own_units(model, new):
    x = model.standardise(typed(new[0]))
    levels = model.predictive_levels(x.index_fill(1, torch.arange(5), torch.nan), x)[:, :5].flatten()
    assert kstest(levels[~levels.isnan()], "uniform").statistic < 0.06

    with pytest.warns(UserWarning, match="measured") as warned:
        predicted = model.predict(new[0].drop(PLASMA))
    assert "no column abeta_ratio, ptau217, ptau181, gfap, nfl" in str(warned[0].message)
    inside = [new[0][name].is_between(predicted[f"{name}_low"], predicted[f"{name}_high"]).mean() for name in PLASMA]
    assert np.mean(inside) == pytest.approx(0.9, abs=0.04)


def test_predictions_have_the_promised_columns(model, new):
    predicted = model.predict(new[0].head(30))
    per_feature = [f"{name}_{part}" for name in DESIGN.features for part in ("predicted", "low", "high")]
    staging = ["stage", "stage_low", "stage_high", "subtype", "subtype_probability", "subtype_call"]
    assert predicted.columns == ["id", *staging, *per_feature, "participant"]
    assert predicted["id"].to_list() == new[0]["participant"].head(30).to_list()
    assert predicted["stage_low"].min() >= 0
    assert predicted["stage_high"].max() <= 1


def test_labels_batch_companions_and_the_kind_of_frame_never_change_a_prediction(model, new):
    rows = new[0].head(40)
    expected = model.predict(rows)
    assert_frame_equal(model.predict(rows.with_columns(diagnosis=pl.lit("dementia"))), expected)
    assert_frame_equal(model.predict(rows.drop("diagnosis").to_pandas()), expected)
    assert_frame_equal(model.predict(rows.reverse()).reverse(), expected, rel_tol=1e-5)
    assert_frame_equal(model.predict(rows.slice(17, 1)), expected.slice(17, 1), rel_tol=1e-5)


def test_what_stands_in_a_masked_cell_never_changes_a_prediction(training, new):
    design = DESIGN.model_copy(update={"missing": ("-999", "8888")})
    fitted, rows = elpac.fit(training.table, design, SMALL, BRIEF), new[0].head(20)
    blank, *coded = (fitted.predict(rows.with_columns(gfap=pl.lit(code, pl.Float64))) for code in (None, -999, 8888))
    for predicted in coded:
        assert_frame_equal(predicted, blank)


def test_a_row_without_measurements_gets_the_prior_and_a_warning(model, new):
    empty = new[0].head(1).with_columns(pl.lit(None, pl.Float64).alias(name) for name in DESIGN.features)
    with pytest.warns(UserWarning, match="row 1: no feature is measured"):
        predicted = model.predict(empty).row(0, named=True)
    assert (predicted["stage_low"], predicted["stage"], predicted["stage_high"]) == pytest.approx(
        (0.05, 0.5, 0.95), abs=1e-4
    )
    assert predicted["subtype_probability"] == pytest.approx(model.parameters.shares.max().item(), abs=1e-5)


def test_unusable_new_rows_are_refused_together(model, new):
    with pytest.raises(InputError) as refusal:
        model.predict(new[0].head(2).with_columns(sex=pl.Series(["F", "X"]), gfap=pl.Series([0.0, 90])))
    assert "row 1, column 'gfap': expected a value above 0" in refusal.value.faults[0]
    assert "row 2, column 'sex'" in refusal.value.faults[1]
    with pytest.raises(InputError, match="no column 'age'"):
        model.predict(new[0].drop("age"))


def test_a_saved_model_predicts_the_same(model, new, tmp_path):
    model.save(tmp_path)
    assert_frame_equal(elpac.Elpac.load(tmp_path).predict(new[0].head(20)), model.predict(new[0].head(20)))


def test_the_order_of_rows_does_not_change_a_fit_but_the_seed_does(training):
    first, shuffled, reseeded = (
        elpac.fit(table, DESIGN, SMALL, BRIEF, seed=seed).parameters.changes
        for table, seed in ((training.table, 0), (training.table.reverse(), 0), (training.table, 1))
    )
    assert first.equal(shuffled)
    assert not first.equal(reseeded)


@pytest.mark.slow
def test_null_data_selects_one_subtype_and_no_axes():
    table = simulate(SimulatedSource(seed=3, people=600, subtypes=1, axes=0)).table
    chosen = elpac.fit(table, DESIGN, AUTO, SHORT)
    assert (chosen.subtypes, chosen.axes) == (1, 0)


@pytest.mark.slow
def test_selection_finds_structure_that_is_there():
    table = simulate(SimulatedSource(seed=3, people=600, subtypes=2, axes=1)).table
    chosen = elpac.fit(table, DESIGN, AUTO, SHORT)
    assert (chosen.subtypes, chosen.axes) == (2, 1)


def test_constant_activations_raise_the_identifiability_flag():
    table = simulate(SimulatedSource(seed=3, subtypes=1, axes=2, activation="constant")).table
    with pytest.warns(UserWarning, match="Axes 1 and 2 .* not identifiable"):
        elpac.fit(
            table,
            DESIGN,
            elpac.ModelSettings(subtypes=1, axes=2, grid_points=15),
            elpac.TrainingSettings(encoder_steps=25),
        )


def test_a_reversed_ordering_prior_loses_to_strong_data_and_wins_when_it_is_stronger():
    table = simulate(SimulatedSource(seed=3, people=1500, subtypes=1, axes=0)).table
    gentle, forceful = (
        elpac.fit(
            table,
            DESIGN,
            elpac.ModelSettings(subtypes=1, axes=0, order=("cognition", "plasma"), order_strength=strength),
            SHORT,
        )
        for strength in (1, 1e5)
    )
    assert structure.order_violations(gentle) == [(1, "cognition", "plasma")]
    assert not structure.order_violations(forceful)


def test_each_endpoint_group_can_name_its_own_subtype():
    simulation = simulate(SimulatedSource(seed=3, people=500, axes=0))
    kind = pl.format("dementia {}", pl.lit(simulation.truth["subtype"]))
    table = simulation.table.with_columns(diagnosis=pl.when(diagnosis="dementia").then(kind).otherwise("diagnosis"))
    design = DESIGN.model_copy(update={"endpoints": ("dementia 1", "dementia 2")})
    swapped = elpac.ModelSettings(axes=0, endpoint_subtypes={"dementia 1": (2,), "dementia 2": (1,)})
    predicted = elpac.fit(table, design, swapped, SHORT).predict(table.filter(diagnosis="dementia 1"))
    assert (predicted["subtype"] == 2).mean() > 0.9


def standardiser(cohort):
    return Standardiser.fit(cohort, DESIGN, anchors(cohort, DESIGN) == HEALTHY, visit_weights(cohort["participant"]))


def test_covariates_are_fitted_on_healthy_people_who_each_count_once(training):
    cohort = typed(training.table)
    healthy = cohort.filter(diagnosis="control").unique("participant", keep="first", maintain_order=True)
    others = cohort.filter(~pl.col("participant").is_in(healthy["participant"].implode()), diagnosis="dementia")
    expected = standardiser(pl.concat([healthy, others]))
    altered = standardiser(pl.concat([healthy, *[healthy.head(20)] * 5, others.with_columns(age=pl.col("age") + 30)]))
    np.testing.assert_allclose(altered.coefficients, expected.coefficients, rtol=1e-6)
    np.testing.assert_allclose(altered.scales, expected.scales, rtol=1e-6)

    scores = healthy.select("age", score=expected.standardise(healthy)[:, 10]).drop_nans()
    assert (scores["score"].mean(), scores["score"].std()) == pytest.approx((0, 1), abs=0.02)
    assert np.corrcoef(scores["age"], scores["score"])[0, 1] == pytest.approx(0, abs=1e-9)
    restored = expected.restore(expected.standardise(healthy), healthy)
    np.testing.assert_allclose(restored, healthy.select(list(DESIGN.features)).to_numpy())


def test_a_persons_out_of_fold_stage_owes_nothing_to_their_fold():
    cohort, trainer = (
        typed(simulate(SimulatedSource(people=150, repeat_visits=0.5)).table),
        Trainer(DESIGN, BRIEF, compute=Compute(workers=1)),
    )
    final, _ = trainer.fit(cohort, PLAIN)
    held_out = cross_validate(trainer, cohort, final, 2, print)
    assert held_out["stage"].is_between(0, 1).sum() == cohort.height
    assert cohort.hstack(held_out).group_by("participant").agg(pl.n_unique("fold"))["fold"].max() == 1

    first = held_out["fold"] == 1
    companions = first & (pl.col("participant") != cohort.filter(first)["participant"][0])
    altered = cohort.with_columns(
        diagnosis=pl.when(first).then(pl.lit("control")).otherwise("diagnosis"),
        memory=pl.when(companions).then(pl.col("memory") * 3).otherwise("memory"),
    )
    again = cross_validate(trainer, altered, final, 2, print)
    assert_frame_equal(again.filter(first).head(1), held_out.filter(first).head(1))
    assert not again.filter(~first)["stage"].equals(held_out.filter(~first)["stage"])


def test_a_bad_cohort_is_refused_with_every_fault(training):
    table = training.table.with_columns(
        memory=pl.lit(1.0), nfl=-pl.col("nfl"), diagnosis=pl.col("diagnosis").replace("dementia", "AD")
    )
    with pytest.raises(InputError) as refusal:
        elpac.fit(table, DESIGN)
    logarithm, constant, endpoint = refusal.value.faults
    assert "column 'nfl': expected a value above 0" in logarithm
    assert "whose 'memory' is not its commonest value, found 0" in constant
    assert "diagnosis 'dementia', found 0. The groups of 10 people or more are: ad, control, mci." in endpoint


def test_directions_that_the_anchors_contradict_are_named(training):
    with pytest.warns(UserWarning, match="but memory go the other way"):
        elpac.fit(training.table.with_columns(-pl.col("memory")), DESIGN, PLAIN, BRIEF)
    with pytest.raises(InputError, match="go the other way"):
        elpac.fit(training.table, DESIGN.model_copy(update={"healthy": ("dementia",), "endpoints": ("control",)}))


def test_many_small_sites_keep_the_adjustment_and_rare_ones_can_be_predicted(training):
    row = pl.int_range(pl.len())
    site = pl.when(row < 2).then(pl.lit("rare")).when((row < 90) & (pl.col("diagnosis") == "mci")).then(pl.lit("ward"))
    table = training.table.with_columns(site=site.otherwise(pl.format("site {}", row % 60)))
    with pytest.warns(UserWarning, match="category of 'site', found none in .*ward"):
        fitted = elpac.fit(table, DESIGN.model_copy(update={"covariates": ("age", "site")}), PLAIN, BRIEF)
    assert not fitted.description.standardiser.unreferenced
    assert "rare" not in fitted.description.standardiser.covariates[1].levels
    with pytest.warns(UserWarning, match="rows 1, 2, column 'site'"):
        assert fitted.predict(table.head(9)).height == 9


def test_a_wild_new_value_earns_a_warning(model, new):
    with pytest.warns(UserWarning, match="row 2, column 'memory': far from"):
        model.predict(new[0].head(2).with_columns(memory=pl.Series([95.0, 999])))


def test_a_feature_cannot_overwrite_the_stage_interval():
    with pytest.raises(ValueError, match="Rename these columns"):
        elpac.Design(id="id", modalities={"biopsy": {"stage": "up", "grade": "up"}})
