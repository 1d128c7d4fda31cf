import numpy as np
import polars as pl
import pytest

from studyline.evidence.validation import Validation
from studyline.sources.table import Table
from studyline.studies.elpac import Design, Elpac, ModelSettings, TrainingSettings
from studyline.studies.elpac.data.cohort import Cohort, type_cohort
from studyline.studies.elpac.data.simulation.table import simulate
from studyline.studies.elpac.evaluation import model_choice
from studyline.studies.elpac.method.training import Trainer
from studyline.studies.elpac.settings import SimulatedSource

TABLE = simulate(SimulatedSource(people=150)).table


def validated(folder, table=TABLE, seed=0, **features):
    features = {"ptau217": {"direction": "up", "transform": "log"}, "memory": "down"} | features
    design = Design(
        id="participant", group="diagnosis", healthy=["control"], covariates=["age"], modalities={"all": features}
    )
    cohort = Cohort(type_cohort(Table.from_frame(table), design), design)
    trainer = Trainer(design, TrainingSettings(restarts=1, steps=25), seed)
    assert model_choice.add_validation(folder, trainer, cohort, ModelSettings(subtypes=1, axes=0)) == []
    return cohort


@pytest.mark.parametrize("transform", ["none", "log", "log1p"])
def test_the_slopes_are_the_standardisers_derivatives(tmp_path, transform):
    rows = validated(tmp_path, ptau217={"direction": "up", "transform": transform}).visits.drop_nulls()
    standardiser, step = Elpac.load(tmp_path / model_choice.TWIN).description.standardiser, 1e-7
    moved = standardiser.standardise(rows.with_columns(pl.col("ptau217", "memory") + step))
    numerical = (moved - standardiser.standardise(rows)) / step
    np.testing.assert_allclose(np.exp(standardiser.log_slopes(rows)), numerical, rtol=1e-4)


def test_the_twin_never_sees_the_validation_people_who_stay_the_same_as_the_cohort_grows(tmp_path):
    cohort = validated(tmp_path / "a")
    people = set(cohort.visits.filter(model_choice.in_validation(cohort))["participant"])
    chosen = pl.col("participant").is_in(people)
    validated(tmp_path / "b", TABLE.with_columns(pl.col("memory") + 5 * chosen))
    assert 15 < len(people) < 45
    assert (tmp_path / "a/twin/weights.safetensors").read_bytes() == (
        tmp_path / "b/twin/weights.safetensors"
    ).read_bytes()
    assert Validation.load(tmp_path / "b").value < Validation.load(tmp_path / "a").value

    earlier = Cohort(cohort.visits.head(100).reverse(), cohort.design)
    assert model_choice.in_validation(earlier).tolist() == earlier.visits.select(chosen).to_series().to_list()


def test_models_with_other_seeds_transforms_or_features_are_scored_on_the_same_values(tmp_path):
    validated(tmp_path / "plain")
    validated(tmp_path / "other", seed=1, ptau217="up")
    wider = validated(tmp_path / "wider", nfl="up")
    plain, other, alone = (Validation.load(tmp_path / name) for name in ("plain", "other", "wider"))
    assert plain.rows == other.rows != alone.rows
    new, old = model_choice.rescore([tmp_path / "wider", tmp_path / "plain"], wider)
    assert (new.rows, old.value) == (plain.rows, pytest.approx(plain.value))
