"""The real coordinator, crew and hosts, on a cluster in memory. A snapshot takes 4 s over one link."""

import asyncio

import pytest

from studyline.errors import UnavailableError
from studyline.studies.echo2.evaluation.broadcasts import arrivals
from studyline.studies.echo2.evaluation.trials import Timings
from studyline.studies.echo2.method import crew, worker
from studyline.studies.echo2.method.capacity import arrival_times
from studyline.studies.echo2.method.record import step_seconds, utilisation
from studyline.studies.echo2.settings import BroadcastTrial, Links

FOUR = {"spot": (4, 1, 0.6)}


def is_sound(run, steps=16):
    jobs, numbers = run.record.jobs, [number for step in run.used for number, _ in step]
    assert jobs["produced"] == jobs["consumed"] + jobs["dropped"] + jobs["queued"]
    assert jobs["produced"] == sum(span.doing == "generating" for span in run.record.spans)
    assert jobs["consumed"] == len(set(numbers)) == len(numbers) == 8 * steps
    return all(0 <= age <= run.record.staleness.bound for each in run.record.updates for age in each.staleness)


def senders(run, receiver):
    return {sender for sender, to, _ in run.network.chunks if to == receiver}


@pytest.mark.parametrize("repeatable", [True, False])
@pytest.mark.parametrize(("bound", "period"), [(0, 1), (1, 2), (3, None), (6, 2)])
def test_no_group_is_older_than_the_bound_and_all_are_accounted_for(rehearse, bound, period, repeatable):
    run = rehearse(staleness={"bound": bound, "publish_every": period, "repeatable": repeatable}, **FOUR)
    assert is_sound(run)
    assert max(age for each in run.record.updates for age in each.staleness) == bound


def test_a_straggler_is_dropped_unless_the_run_is_repeatable(rehearse):
    kinds = FOUR | {"slow": (1, 1, 0.03)}
    free, fixed = (rehearse(staleness={"repeatable": each}, **kinds) for each in (False, True))
    assert is_sound(free)
    assert free.record.jobs["dropped"] > 0 == fixed.record.jobs["dropped"]
    assert fixed.used == rehearse(staleness={"repeatable": True}, spot=(1, 1, 9)).used


@pytest.mark.parametrize("steps", [13, 14])
def test_no_step_waits_long_for_a_straggler_while_others_are_idle(rehearse, steps):
    run = rehearse(steps, **FOUR, slow=(1, 1, 0.02))
    assert max(each.started - each.asked for each in run.record.updates[1:]) < 4


def test_cheap_workers_whose_jobs_would_come_too_late_are_not_activated(rehearse):
    run = rehearse(30, pool={"activate": "by_cost"}, links={"learner_mbit": 20}, fast=(1, 1, 3), slow=(50, 0.001, 0.04))
    assert [each.name for each in Timings(run.record).workers] == ["fast-0"]
    assert utilisation(run.record.updates[12:]) == 1


def test_a_worker_that_keeps_coming_back_is_taken_on_each_time(rehearse):
    leave, come = (lambda network: network.kill("spot-0")), (lambda network: network.join("spot-0"))
    events = [event for start in (20, 60, 100, 140) for event in ((start, leave), (start + 5, come))]
    assert is_sound(rehearse(events=events, spot=(1, 1, 3)))


def test_a_job_that_kills_every_worker_that_gets_it_ends_the_run(rehearse, monkeypatch):
    roll = worker.Sampler.roll
    monkeypatch.setattr(worker.Sampler, "roll", lambda own, source, job: 1 / (job.seed - 20) and roll(own, source, job))
    with pytest.raises(UnavailableError, match=r"its job was lost 8 times.*ZeroDivisionError"):
        rehearse(spot=(20, 1, 3))


def test_generation_broadcast_and_training_overlap(rehearse):
    record = rehearse(spot=(4, 1, 0.41)).record
    assert any(
        all(
            any(span.doing == doing and span.start < moment < span.end for span in record.spans)
            for doing in ("generating", "receiving")
        )
        for moment in (each.started + 1 for each in record.updates)
    )
    assert utilisation(record.steady()) == 1
    assert utilisation(rehearse(staleness={"bound": 0}, **FOUR).record.steady()) < 0.5


@pytest.mark.parametrize("repeatable", [True, False])
@pytest.mark.parametrize("rate", [0.21, 0.33, 0.42, 0.6])
def test_the_simulation_gives_the_coordinators_step_time(rehearse, rate, repeatable):
    run = rehearse(staleness={"repeatable": repeatable}, spot=(3, 1, rate), slow=(1, 1, rate / 2.3))
    assert Timings(run.record).simulated_step_s(run.links) == pytest.approx(step_seconds(run.record.steady()), rel=0.02)


@pytest.mark.parametrize("repeatable", [True, False])
@pytest.mark.parametrize(
    "fault", [lambda network: network.kill("spot-1"), lambda network: network.frozen.add("spot-1")]
)
@pytest.mark.parametrize("when", [2, 9, 33])
def test_a_killed_or_frozen_workers_job_goes_to_another(rehearse, when, fault, repeatable):
    run = rehearse(staleness={"repeatable": repeatable}, events=[(when, fault)], **FOUR)
    assert is_sound(run)
    assert any("spot-1 was dismissed" in note for note in run.record.notes)
    assert not repeatable or run.used == rehearse(staleness={"repeatable": True}, **FOUR).used


def test_a_dead_relay_is_routed_around_and_only_what_is_missing_is_sent_again(rehearse):
    whole = rehearse(steps=2, **FOUR)
    order = [receiver for _, receiver, _ in dict.fromkeys(whole.network.chunks)][:4]
    assert [senders(whole, each) for each in order] == [{each} for each in ["learner", *order[:3]]]

    run = rehearse(steps=2, events=[(2, lambda network: network.kill(order[1]))], **FOUR)
    assert is_sound(run, steps=2)
    assert (senders(run, order[2]), senders(run, order[3])) == ({order[1], order[0]}, {order[2]})
    assert sum(chunk[1:] == (order[2], 0) for chunk in run.network.chunks) == 20


def test_a_corrupt_chunk_is_refused_and_sent_again(rehearse):
    spoilt = []

    def alter(sender, receiver, chunk):
        spoilt.append(len(spoilt) % 7 == 0)
        return bytes([chunk[0] ^ 1]) + chunk[1:] if spoilt[-1] else chunk

    run = rehearse(events=[(0, lambda network: setattr(network, "alter", alter))], **FOUR)
    assert is_sound(run)
    assert sum(spoilt) > 50
    assert not any("dismissed" in note for note in run.record.notes)  # as one that installed such a chunk would be


def test_a_relay_that_spoils_every_chunk_is_passed_over(rehearse):
    def spoil(network):
        network.alter = lambda sender, _, chunk: chunk[::-1] if sender != "learner" else chunk

    run = rehearse(events=[(0, spoil)], spot=(2, 1, 1))
    assert is_sound(run)
    (note,) = run.record.notes
    assert "failed its checksum" in note
    assert {sender for sender, _, version in run.network.chunks if version} == {"learner"}


def test_workers_join_and_all_may_leave_for_a_while(rehearse):
    events = [(25, lambda network: network.kill("spot-0")), (120, lambda network: network.join("spot-9"))]
    run = rehearse(events=events, spot=(1, 1, 3))
    assert is_sound(run)
    assert run.record.active(0, 120) == {"spot-0": pytest.approx(25, abs=1), "spot-9": 0}
    with pytest.raises(UnavailableError, match=r"No rollout worker is left. The worker spot-0 was dismissed"):
        rehearse(events=events, pool={"wait_s": 60}, spot=(1, 1, 3))


def test_activation_takes_the_cheapest_rollouts_and_replaces_a_lost_worker(rehearse):
    kinds = {"cheap": (2, 1, 0.8), "fair": (2, 3, 1), "dear": (1, 9, 2)}  # about 2.3 a second are needed
    run, every = rehearse(pool={"activate": "by_cost"}, **kinds), rehearse(**kinds)
    assert sorted(each.name.partition("-")[0] for each in Timings(run.record).workers) == ["cheap", "cheap", "fair"]
    assert utilisation(run.record.steady()) == 1
    assert (run.record.cost(60, 150, 0), every.record.cost(60, 150, 0)) == pytest.approx((5 / 40, 17 / 40))
    assert max(version for _, to, version in run.network.chunks if to == "dear-0") <= 2

    run = rehearse(pool={"activate": "by_cost"}, events=[(70, lambda network: network.kill("cheap-0"))], **kinds)
    assert {name for name, seconds in run.record.active(80, 150).items() if seconds} == {"cheap-1", "fair-0", "fair-1"}


def test_a_worker_with_broken_groups_other_code_or_an_unknown_name_is_named(rehearse, monkeypatch):
    run = rehearse(events=[(1, lambda network: network.join("stranger"))], spot=(1, 1, 3), dear=(1, 1, 3))
    assert run.record.notes == [
        "The worker stranger was dismissed for good: its name starts with none of spot-, dear-."
    ]

    roll = worker.Sampler.roll
    monkeypatch.setattr(worker.Sampler, "roll", lambda *given: [(each.rewards.pop(), each)[1] for each in roll(*given)])
    with pytest.raises(UnavailableError, match="not whole"):
        rehearse(**FOUR)
    monkeypatch.setattr(crew, "CODE", "another")
    with pytest.raises(UnavailableError, match="other code than the learner"):
        rehearse(**FOUR)


def test_a_worker_frees_a_run_whose_learner_has_gone(instantly):
    async def abandon():
        network, brief = instantly.network(["a"]), worker.Brief(worker.CODE, crew.WorkerKind(), Links(), 10)
        await network.call("a", "run", "open", brief=worker.BRIEF.dump_json(brief))
        held = []
        for _ in range(2):
            await asyncio.sleep(6)
            held.append(len(network.stations["a"].hosts))
        return held

    assert instantly(abandon()) == [1, 0]


@pytest.mark.parametrize("way", ["chains", "star"])
@pytest.mark.parametrize("uplink", [0.1, 0.2, 0.5, 2])
def test_a_broadcast_takes_what_the_model_says(instantly, way, uplink):
    links = Links(broadcast=way, learner_mbit=uplink, worker_mbit=0.2, chunk_kb=2, latency_ms=30)
    network = instantly.network(f"relay-{number}" for number in range(8))
    found = instantly(arrivals(network, 100_000, links, BroadcastTrial(repeats=2), print))
    assert found[0] == pytest.approx(arrival_times(100_000, 8, links), rel=0.03)


def test_a_long_round_trip_limits_small_chunks_as_the_model_says(instantly):
    links = Links(worker_mbit=100, chunk_kb=1, latency_ms=100)
    found = instantly(
        arrivals(instantly.network(["a", "b"]), 10**6, links, BroadcastTrial(workers=2, repeats=2), print)
    )
    assert found[0] == pytest.approx(arrival_times(10**6, 2, links), rel=0.05)
    assert min(found[0]) > 6
