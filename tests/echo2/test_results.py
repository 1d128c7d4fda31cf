import numpy as np
import polars as pl
import pytest

from studyline.evidence.intervals import Resampled, over_runs
from studyline.studies.echo2.evaluation import operation
from studyline.studies.echo2.evaluation.findings import Findings
from studyline.studies.echo2.evaluation.learning import cost_ratio, judge_learning
from studyline.studies.echo2.evaluation.scenarios import simulate_scenarios
from studyline.studies.echo2.method.record import Record, Update
from studyline.studies.echo2.settings import Evaluation, Scenario, Staleness


def curve(costs, rewards):
    return np.array(costs), np.array(rewards)[:, None]


def test_cost_is_compared_at_most_of_the_gain_that_both_reach():
    ours, weights = curve([0, 1, 2], [0.2, 0.6, 0.5]), np.ones(1)
    assert cost_ratio(ours, curve([0, 4, 8], [0.2, 0.4, 0.8]), weights) == pytest.approx(0.8 / 5.2)
    assert np.isnan(cost_ratio(ours, curve([0, 4, 8], [0.2, 0.1, 0.2]), weights))


def test_runs_that_disagree_widen_the_interval_to_students():
    found = over_runs([Resampled(value, np.full(20_000, value)) for value in (1.0, 2.0, 3.0)], seed=0).estimate()
    assert (found.value, found.low, found.high) == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=0.15)


@pytest.mark.parametrize(
    ("reward", "seconds", "verdicts"), [(0.8, 1, ["supported"] * 2), (0.6, 9, ["not supported"] * 2)]
)
def test_the_claims_against_the_control_can_go_either_way(reward, seconds, verdicts):
    def records(seconds):
        return [Record(8, 8, Staleness(), updates=[Update(0, 0, seconds, [0])])]

    levels = {"untrained": (0, 0.4), "echo2": (1, reward), "synchronous": (1, 0.8)}
    scores = pl.DataFrame(
        {"arm": arm, "run": 0, "step": step, "prompt": prompt, "sampled": level + prompt / 100, "greedy": level}
        for arm, (step, level) in levels.items()
        for prompt in range(9)
    )
    found = Findings({"echo2": records(seconds), "synchronous": records(2)}, scores, scores, {}, None, None)
    metrics, claims = judge_learning(found, 1, Evaluation(resamples=50), "simulated", 0)
    assert metrics["reward_gain"].value == pytest.approx(reward - 0.4)
    assert metrics["cost_saving"].value == pytest.approx(0.5 if seconds == 1 else -8)
    assert [claim.verdict for claim in claims[2:]] == verdicts


def test_the_claims_on_the_system_follow_from_the_trials(rehearse):
    runs = {f"capacity_{place}": rehearse(spot=(4, 1, rate)) for place, rate in enumerate((0.25, 0.58))}
    trials, links = {name: run.record for name, run in runs.items()}, runs["capacity_0"].links
    metrics, (busy, faithful) = operation.judge_capacity(trials, links, 1.1)
    assert metrics["capacity_0.utilisation"].value == pytest.approx(10 / 16, abs=0.02)
    assert (busy.value, busy.verdict, faithful.verdict) == (1, "supported", "supported")
    slow = links.model_copy(update={"worker_mbit": 0.02})
    assert [claim.verdict for claim in operation.judge_capacity(trials, slow, 0.5)[1]] == ["not supported"] * 2

    ways = {way: rehearse(pool={"activate": way}, cheap=(1, 1, 3), dear=(1, 2, 3)).record for way in ("all", "by_cost")}
    assert operation.judge_activation(ways, price=1)[1][0].value == pytest.approx(0.5)


def test_hundreds_of_workers_are_simulated_and_called_so():
    links = {"learner_mbit": 500, "worker_mbit": 100, "chunk_kb": 4000}
    scenario = Scenario(
        **{"update_s": 6000, "rollouts": 2048, "rollouts_per_job": 8, "snapshot_gb": 64, "links": links},
        **{"offers": {"spot": {"count": 400, "price": 0.1, "rate": 0.004}}, "learner_price": 10},
        **{"centralised_step_s": 6000, "centralised_price": 20},
    )
    table = simulate_scenarios({"large": scenario}, 1.1)
    assert 150 < table.filter(arm="echo2")["workers"][0] < 200
    claims = operation.judge_scenarios(table)[1]
    assert [(claim.verdict, claim.data) for claim in claims] == [
        ("not supported", "simulated"),
        *[("supported", "simulated")] * 2,
    ]
