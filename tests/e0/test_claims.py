import numpy as np
import polars as pl

from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.evaluation.arms import arms_of
from studyline.studies.e0.evaluation.results import evaluate
from studyline.studies.e0.evaluation.scoring import Scores
from studyline.studies.e0.settings import Comparison, Environment, Head, Sampling


def test_claims_are_paired_and_a_baseline_that_wins_is_shown_winning():
    pusht, luck = Environment.model_validate("pusht"), np.random.default_rng(0).random(30)
    layout = Layout({"state": 5}, (), 16, 2, ("",))
    arms = arms_of(["regression", "continuous", "bins_16"], Head(), layout, Sampling(), pusht, Comparison())
    leads = {"regression": -0.01, "continuous": 0.01}
    rollouts = pl.concat(
        pl.DataFrame(
            {"arm": arm, "seed": range(30), "best_reward": luck + leads.get(arm, 0), "success": None, "return": 0}
        )
        for arm in arms
    )
    empty = pl.DataFrame(schema={"arm": pl.String, "ms": pl.Float64})
    claims = evaluate(Scores(arms, rollouts, empty, empty), pusht, "demonstrations", 200, 0).claims
    verdicts = {claim.claim.removesuffix(" (best reward)"): claim.verdict for claim in claims}
    assert verdicts["E0 beats regression"] == verdicts["E0 is at least level with continuous diffusion"] == "supported"
    assert verdicts["E0 beats continuous diffusion"] == "not supported"
    assert verdicts["E0 does worse with 16 bins"] == "inconclusive"
    failing = Scores(arms, rollouts.with_columns(best_reward=0.0), empty, empty)
    assert "supported" not in {claim.verdict for claim in evaluate(failing, pusht, "", 200, 0).claims}
    beyond = [claim for claim, verdict in verdicts.items() if verdict == "not testable here"]
    assert beyond == [f"E0 leads on {where}" for where in ("LIBERO", "VLABench", "ManiSkill", "a real arm")]
