import json
import math
import random
from itertools import product

import pytest
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.studies.echo2 import least_rate
from studyline.studies.echo2.evaluation.scenarios import candidates, needed_rate, outcome
from studyline.studies.echo2.method.capacity import Candidate, activate, arrival_times
from studyline.studies.echo2.method.runs import Run
from studyline.studies.echo2.settings import Links, Offer, Workload
from studyline.studies.echo2.tools.commands import app
from studyline.studies.echo2.tools.planning import cheapest

PRICES = "name,price,rate,count\nsmall,0.2,1,30\nlarge,1,4,10\n"
TIMINGS = "--update-s 100 --rollouts 1000 --broadcast-s 50 --learner-price 10"


@pytest.fixture
def plan(tmp_path):
    def run(flags=TIMINGS, prices=PRICES, text=False):
        (tmp_path / "prices.csv").write_text(prices)
        line = ["plan", str(tmp_path / "prices.csv"), *flags.split(), *["--json"] * (not text)]
        shown = CliRunner().invoke(app, line, catch_exceptions=False).stdout
        return shown if text else json.loads(shown)

    return run


def test_the_rule():
    assert least_rate(rollouts=1000, update_s=100, broadcast_s=50, publish_every=2) == pytest.approx(2000 / 150)
    assert least_rate(1000, 100, 200, 2) == least_rate(1000, 100, 300, 2) == math.inf


def test_the_broadcast_model():
    links = Links(learner_mbit=300, worker_mbit=100, chunk_kb=100_000)  # 80 s over one link, in 10 chunks
    assert max(arrival_times(1e9, 12, links)) == pytest.approx(80 * (1 + 3 / 10))
    star = links.model_copy(update={"broadcast": "star"})
    assert [max(arrival_times(1e9, count, star)) for count in (2, 12)] == pytest.approx([80, 320])


@pytest.mark.parametrize("bound", [2, 3, 6])
def test_idle_time_vanishes_near_the_least_rate(bound):
    workload = Workload(update_s=100, rollouts=1024, broadcast_s=10, staleness={"bound": bound, "repeatable": False})
    least = needed_rate(workload, 16)
    busy = {
        share: outcome(workload, [Candidate(f"a#{each}", 1, share * least / 16) for each in range(16)]).utilisation
        for share in (0.5, 0.8, 1, 1.1)
    }
    assert busy[0.5] == pytest.approx(0.5 * least * 100 / 1024, rel=0.02)
    assert busy[0.5] < busy[0.8] < 0.92 < 0.999 < busy[1] == busy[1.1]


def test_greedy_activation_against_brute_force():
    draw, missed = random.Random(0), 0
    for _ in range(40):
        offers = {name: Offer(count=3, price=draw.uniform(0.1, 2), rate=draw.uniform(0.5, 4)) for name in "abc"}
        needed = draw.uniform(0.1, 0.9) * sum(3 * each.rate for each in offers.values())
        sets = (list(zip(counts, offers.values(), strict=True)) for counts in product(range(4), repeat=3))
        best = min(
            sum(n * each.price for n, each in own) for own in sets if sum(n * each.rate for n, each in own) >= needed
        )
        greedy = activate(candidates(offers), lambda _, needed=needed: needed, lambda _: True)
        assert sum(each.rate for each in greedy[:-1]) < needed <= sum(each.rate for each in greedy)
        price = sum(each.price for each in greedy)
        assert best - 1e-9 <= price <= best + greedy[-1].price
        assert sum(each.price for each in candidates(cheapest(offers, needed))) == pytest.approx(best)
        missed += price > best + 1e-9
    assert 0 < missed < 40


def test_a_plan_names_the_workers_their_cost_and_the_utilisation(plan):
    found = plan()
    assert (found["verdict"], found["chosen"]["workers"], found["cheaper"]) == ("enough", {"small": 15}, None)
    figures = [found["chosen"][key] for key in ("price", "utilisation", "cost_per_step")]
    assert figures == pytest.approx([13, 1, 13 / 36])
    assert "Use: 15 × small" in plan(text=True)


def test_a_plan_offers_what_is_cheaper_than_the_greedy_choice(plan):
    found = plan(prices="name,price,rate,count\nhuge,5,100,1\nsmall,0.2,1,30\n")
    assert (found["chosen"]["workers"], found["cheaper"]["workers"]) == ({"huge": 1}, {"small": 15})


def test_a_plan_says_when_nothing_is_enough_and_what_would_be(plan):
    slow = "--update-s 100 --rollouts 1000 --snapshot-gb 3 --learner-mbit 500 --worker-mbit 100"
    assert (plan(slow)["verdict"], plan(slow)["suggested"]) == (
        "no pool is enough",
        {"staleness": 5, "publish_every": 3},
    )
    assert plan(slow, text=True).startswith("No pool is enough: a snapshot takes 240 s")
    assert plan(f"{slow} --staleness 5 --publish-every 3")["verdict"] == "enough"
    short = plan(prices="name,price,rate,count\nsmall,0.2,1,5\n")
    assert (short["verdict"], short["suggested"]) == ("too few workers", None)
    assert short["chosen"]["utilisation"] == pytest.approx(0.5, abs=0.02)


def test_a_plan_passes_over_workers_whose_jobs_would_come_too_late(plan):
    found = plan(prices="name,price,rate,count\ncpu,0.01,0.02,1000\ngpu,1,1.5,20\n")
    assert (found["verdict"], found["chosen"]["workers"], found["cheaper"]) == ("enough", {"gpu": 10}, None)


def test_a_plan_is_not_enough_by_the_rule_alone(plan):
    found = plan(f"{TIMINGS} --staleness 0")
    assert (found["verdict"], found["suggested"]["staleness"]) == ("the learner would wait", 1)
    assert found["chosen"]["utilisation"] < 0.6


def test_a_plan_takes_a_runs_timings(plan, rehearse, tmp_path):
    (tmp_path / "runs/0").mkdir(parents=True)
    Run(rehearse(spot=(1, 1, 3)).record, {}).save(tmp_path / "runs/0")
    assert plan(f"--timings {tmp_path}/runs")["chosen"]["least_rate"] == pytest.approx(32 / 16, rel=0.01)
    assert plan(f"--timings {tmp_path}/runs --staleness 5")["chosen"]["least_rate"] == pytest.approx(64 / 36, rel=0.01)


def test_a_price_list_as_people_save_it(plan):
    assert (
        plan(prices="Our quote\n\nGPU;Price per hour;Throughput;Available\nsmall;0,20 €;1;30\n\nlarge;1,00 €;4;10\n")
        == plan()
    )


@pytest.mark.parametrize(
    ("flags", "prices", "message"),
    [
        ("--rollouts 5 --snapshot-gb 2", PRICES, r"(?s)Give --update-s.*Give --broadcast-s, or else"),
        (f"{TIMINGS} --worker-mbit 5", PRICES, "Give either"),
        (f"{TIMINGS} --publish-every 9", PRICES, "Expected 4 at most"),
        ("--timings nowhere", PRICES, "expected an echo2 pipeline's runs"),
        (
            TIMINGS,
            "name,price,rate,count\na,-1,0,1\nb,1,1,1\nb,1,2,1\n",
            r"(?s)rows 3, 4: .*name.*row 2: .*price.*row 2: .*rate",
        ),
        (TIMINGS, "name,price,rate\na,1,1\n", "no column 'count'"),
        (TIMINGS, "name,price,rate,count\na,1,1,9999\n", "5,000 workers"),
    ],
)
def test_faults_are_named(plan, flags, prices, message):
    with pytest.raises(InputError, match=message):
        plan(flags, prices)
