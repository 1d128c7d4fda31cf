"""Sites, tracers and head size: what is fitted before the model."""

import numpy as np
import polars as pl
import pytest

from studyline.studies.elpac import Design
from studyline.studies.elpac.method.batches import Controls, combat
from studyline.studies.elpac.method.standardise import Standardiser

# neuroCombat 0.2.12 (Fortin and others) on `sites()`, with age as a continuous covariate: rows 0, 20 and 50.
NEUROCOMBAT = [[6.4438, 6.23, 8.777, 5.5119], [7.2713, 7.697, 8.1368, 7.57], [7.0723, 7.6591, 7.3279, 6.7765]]


def sites():
    rng, site = np.random.default_rng(0), np.repeat([0, 1, 2], [15, 20, 25])
    age = rng.normal(70 + 3 * site, 6)
    noise = rng.normal(size=(60, 4)) * rng.uniform(0.6, 1.6, (3, 4))[site]
    return 0.1 * age[:, None] + rng.normal(size=(3, 4))[site] + noise, site, age


def harmonised(values, site, age):
    batches, predictors = pl.Series(site).cast(pl.String), np.c_[np.ones(len(age)), age]
    people, weights = pl.Series(range(len(age))), np.ones(len(age))
    controls = {
        str(index): Controls(column, batches, predictors, people, weights) for index, column in enumerate(values.T)
    }
    fitted = combat(controls)
    return np.column_stack([fitted[name].remove(each.values, batches, predictors) for name, each in controls.items()])


def test_combat_agrees_with_neurocombat():
    np.testing.assert_allclose(harmonised(*sites())[[0, 20, 50]], NEUROCOMBAT, atol=1e-3)


def test_a_gap_stays_one_gap_and_hardly_moves_the_rest():
    values, site, age = sites()
    whole = harmonised(values, site, age)
    values[[3, 30, 31], [0, 1, 1]] = np.nan
    gappy = harmonised(values, site, age)
    assert (np.isnan(gappy) == np.isnan(values)).all()
    assert np.nanmean(np.abs(gappy - whole)) < 0.05


DESIGN = Design(
    id="id",
    group="group",
    healthy=["control"],
    covariates=["age"],
    modalities={
        "tau": {"suvr": {"direction": "up", "transform": "log", "per": "tracer"}},
        "mri": {
            "volume": {"direction": "down", "batch": "site", "head_size": "icv"},
            "thickness": {"direction": "down", "batch": "site"},
        },
    },
)


@pytest.fixture(scope="module")
def cohort():
    """Disease moves every feature by 3 healthy SD. The second tracer and the second site see more patients."""
    rng, count = np.random.default_rng(1), 8000
    second = rng.random((2, count)) < 0.4
    ill = rng.random(count) < 0.1 + 0.4 * second.sum(0)
    age, icv = rng.normal(70, 6, count), rng.normal(1500, 150, count)
    z = rng.normal(size=(3, count)) + 3 * ill
    columns = {
        "suvr": np.exp(np.where(second[0], 0.3 + 0.2 * z[0], 0.1 * z[0])),
        "volume": 4 * icv - 20 * age + np.where(second[1], 500 - 450 * z[1], -300 * z[1]),
        "thickness": 3 + np.where(second[1], 0.2 - 0.15 * z[2], -0.1 * z[2]),
        "tracer": np.where(second[0], "mk6240", "flortaucipir"),
        "site": np.where(second[1], "b", "a"),
    }
    return pl.DataFrame({"id": np.arange(count), "ill": ill, "age": age, "icv": icv, **columns})


def fit(cohort):
    return Standardiser.fit(cohort, DESIGN, ~cohort["ill"].to_numpy(), np.ones(cohort.height))


@pytest.mark.parametrize("batch", ["tracer", "site"])
def test_batches_are_aligned_without_removing_their_case_mix(cohort, batch):
    scores = cohort.with_columns(pl.DataFrame(fit(cohort).standardise(cohort), ["a", "b", "c"]))
    for (ill, _), part in scores.group_by("ill", batch):
        assert part.select("a", "b", "c").mean().row(0) == pytest.approx(np.array([3, -3, -3]) * ill, abs=0.2)
        assert part.select("a", "b", "c").std().row(0) == pytest.approx([1, 1, 1], abs=0.08)


def test_head_size_leaves_volumes_and_never_touches_thickness(cohort):
    fitted, healthy = fit(cohort), cohort.filter(~pl.col("ill"))
    scores = fitted.standardise(healthy)
    assert np.corrcoef(healthy["icv"], healthy["volume"])[0, 1] > 0.7
    assert np.corrcoef(healthy["icv"], scores[:, 1])[0, 1] == pytest.approx(0, abs=1e-6)
    np.testing.assert_array_equal(fitted.standardise(healthy.with_columns(icv=900.0))[:, 2], scores[:, 2])


def test_patients_do_not_move_the_effects_and_a_stored_fit_restores_every_value(cohort):
    fitted = fit(cohort)
    altered = fit(
        cohort.with_columns(pl.when("ill").then(pl.col("suvr", "volume") * 1.1).otherwise(pl.col("suvr", "volume")))
    )
    assert (altered.calibrations, altered.combat) == (fitted.calibrations, fitted.combat)
    stored = Standardiser.model_validate_json(fitted.model_dump_json())
    np.testing.assert_allclose(stored.restore(fitted.standardise(cohort), cohort), cohort.select(*DESIGN.features))


def test_an_unknown_tracer_is_never_pooled_and_an_unknown_site_is_left_alone(cohort):
    few = pl.int_range(pl.len()) < 9
    renamed = cohort.with_columns(
        pl.when(few).then(pl.lit("new")).otherwise(name).alias(name) for name in ("tracer", "site")
    )
    fitted = fit(renamed)
    assert fitted.discarded(renamed)[0].startswith("9 visits have a 'tracer'")
    assert "new" not in fitted.model_dump_json()
    assert np.isnan(fitted.standardise(renamed)).sum(0).tolist() == [9, 0, 0]
    assert [fitted.unfitted(renamed, key)[name].sum() for key, name in (("per", "tracer"), ("batch", "site"))] == [9, 9]
