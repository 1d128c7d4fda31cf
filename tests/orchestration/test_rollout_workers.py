"""ECHO-2 on real Dask processes, all on loopback. A reward function that runs on the workers brings the faults."""

import asyncio
import json
import os
import random
import subprocess
from contextlib import ExitStack

import psutil
import pytest
from distributed import Client, Security

from studyline.studies.echo2.method.broadcast import Assembly
from studyline.studies.echo2.method.crew import Crew
from studyline.studies.echo2.method.fleet import open_fleet
from studyline.studies.echo2.method.runs import load_records
from studyline.studies.echo2.settings import Links, Pool, WorkerKind

pytestmark = pytest.mark.slow
ADAPTER = "data/tiny/model/adapter_model.safetensors"
FAULTY = """
import itertools, os, pathlib, time
sound, calls, mark = reward, itertools.count(1), pathlib.Path({mark!r})

def reward(**given):
    if not mark.exists() and ({when}):
        mark.write_text(str(os.getpid()))
        {fault}
    return sound(**given)
"""


@pytest.fixture(scope="module")
def undisturbed(tiny_lab):
    lab = tiny_lab("echo2")
    lab.edit("steps: 6", "steps: 12")
    lab.run("--until", "model")
    return lab


@pytest.fixture
def lab(undisturbed, tmp_path):
    return undisturbed.copy(tmp_path / "lab")


def plant(lab, fault, when="next(calls) == 3"):
    source = lab.tiny.REWARD + FAULTY.format(mark=str(mark := lab.root / "mark"), when=when, fault=fault)
    (lab.root / "data/raw/reward.py").write_text(source)
    return mark


def record_of(lab):
    (record,) = load_records(lab.root / "data/tiny/runs")
    assert record.jobs["produced"] == record.jobs["consumed"] + record.jobs["dropped"] + record.jobs["queued"]
    return record


def test_a_killed_worker_changes_no_weight(lab, undisturbed):
    lab.edit("links:", "workers: {spot: {count: 2}}\npool: {activate: all}\nlinks:")
    plant(lab, "os.kill(os.getpid(), 9)")
    assert "was dismissed" in lab.studyline("run", "tiny", "--until", "model").stderr
    assert "runs" not in lab.computed("--until", "model")
    assert (lab.root / ADAPTER).read_bytes() == (undisturbed.root / ADAPTER).read_bytes()
    assert max(age for each in record_of(lab).updates for age in each.staleness) == 2


def test_a_failing_reward_function_is_named_and_leaves_the_last_model(lab):
    before = lab.files("data/tiny/model")
    plant(lab, "raise TimeoutError('the grader is down')")
    (error,) = lab.run(status=2)["errors"]
    assert "prompts.csv, row" in error
    assert "reward.py, line 10: TimeoutError: the grader is down" in error
    assert lab.files("data/tiny/model") == before


def test_a_killed_learner_takes_its_workers_along_and_resumes_to_the_same_weights(lab, undisturbed, eventually):
    kept = f"list(pathlib.Path({str(lab.root)!r}).glob('data/.work/**/whole-*/training.ckpt'))"
    mark = plant(lab, "time.sleep(600)", when=f"{kept} or time.sleep(0.6)")
    learner = lab.start("run", "tiny", "--until", "model")
    worker = psutil.Process(int(eventually(lambda: mark.exists() and mark.read_text())))
    listening = [each for process in (worker, worker.parent()) for each in process.net_connections()]
    assert {each.laddr.ip for each in listening} | {each.raddr.ip for each in listening if each.raddr} == {"127.0.0.1"}
    learner.kill()
    learner.communicate(timeout=120)  # the worker holds its pipes too
    eventually(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)

    lab.edit("links:", "pool: {wait_s: 600}\nlinks:")  # which does not lose the checkpoint
    assert lab.computed("--until", "model") == ["runs", "curves", "model"]
    assert (lab.root / ADAPTER).read_bytes() == (undisturbed.root / ADAPTER).read_bytes()
    assert sum(span.doing == "active" for span in record_of(lab).spans) == 2  # before and after


def test_a_schedulers_workers_under_tls_give_the_synchronous_weights_at_staleness_0(lab, free_port, eventually):
    security, address = Security.temporary(), f"tls://127.0.0.1:{(port := free_port())}"
    (certificate := lab.root / "cert.pem").write_text(security.tls_client_cert)
    (key := lab.root / "key.pem").write_text(security.tls_client_key)
    flags = [f"--tls-ca-file={certificate}", f"--tls-cert={certificate}", f"--tls-key={key}"]
    flags += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    tls = json.dumps({"ca_file": str(certificate), "certificate": str(certificate), "key": str(key)})
    lab.edit("staleness: {bound: 2}", "staleness: {bound: 0}\ncontrol: true\nworkers: {spot: {price: 0.25}, dear: {}}")
    lab.edit("milestones: 2", "milestones: 2, rollouts_per_pass: 4")  # batches of another shape round otherwise
    lab.edit("links:", f"pool: {{scheduler: '{address}', tls: {tls}}}\nlinks:")
    with ExitStack() as stack:
        for line in (
            ["scheduler", f"--port={port}"],
            *(["worker", address, "--no-nanny", "--nthreads=1", f"--name={name}"] for name in ("spot-a", "dear-b")),
        ):
            process = subprocess.Popen(["dask", *line, *flags], stderr=subprocess.DEVNULL, cwd=lab.root.parent)
            stack.enter_context(process)
            stack.callback(process.kill)
        client = stack.enter_context(Client(address, security=security, timeout=60, set_as_default=False))
        eventually(lambda: len(client.nthreads()) == 2)
        assert lab.run()["metrics"]["reward_over_synchronous"] == 0
        assert len(client.nthreads()) == 2
    assert (record := record_of(lab)).prices == {"spot-a": 0.25, "dear-b": 1}
    assert max(each.deviation for each in record.updates) < 1e-4
    ours, theirs = (lab.root / f"data/tiny/{each}/0/12.safetensors" for each in ("runs", "control_runs"))
    assert ours.read_bytes() == theirs.read_bytes()
    assert not any(b"PRIVATE KEY" in content for content in lab.files().values())


def test_a_relay_process_that_dies_within_a_broadcast_is_routed_around():
    links, notes, arrived = Links(learner_mbit=1, worker_mbit=1, chunk_kb=10), [], []

    async def broadcast(fleet):
        crew = Crew(fleet, Pool(), {"relay": WorkerKind()}, links, notes.append)
        keeping = asyncio.create_task(crew.keep(*[lambda _: asyncio.sleep(0)] * 2))
        async with asyncio.timeout(300):
            while len(members := crew.ready) < 3:
                await asyncio.sleep(0.1)
            source = Assembly.of(0, random.Random(0).randbytes(400_000), links)
            sending = asyncio.create_task(crew.broadcast(source, members, 0, arrived.append))
            while len(await crew.call(members[2], "expect", version=0, checksums=source.checksums, oldest=0)) > 35:
                await asyncio.sleep(0.02)
            os.kill(fleet.processes[members[1].name].pid, 9)
            await sending
        keeping.cancel()
        return members

    with open_fleet(Pool(), {"relay": WorkerKind(count=3)}) as fleet:
        first, dead, last = fleet.run(broadcast(fleet))
    assert set(arrived) == {first, last}
    assert any(f"go around {dead.name}" in note for note in notes)


def test_trials_broadcasts_and_scenarios_reach_the_report(lab):
    scenario = "update_s: 9, rollouts: 64, offers: {a: {count: 20, price: 1, rate: 1}}"
    lab.edit(
        "staleness: {bound: 2}",
        "staleness: {bound: 9, repeatable: false}\ntrials: {steps: 26, capacities: [0.5]}\ncontrol: true\n"
        "broadcast_trial: {workers: 2, repeats: 2}\n"
        f"scenarios: {{large: {{{scenario}, centralised_step_s: 20, centralised_price: 20}}}}",
    )
    shown = lab.run()
    assert [claim["verdict"] for claim in shown["claims"]].count("not testable here") == 1
    figures = {file.stem for file in (lab.root / "data/tiny/report/figures").iterdir()}
    assert figures == {"curves", "test", "timeline", "staleness", "capacity", "broadcast", "scenarios"}
    (lab.root / "prices.csv").write_text("name,price,rate,count\nfast,1,1000000,1\n")
    planned = lab.json("echo2", "plan", "prices.csv", "--timings", "data/tiny/runs")
    assert planned["chosen"]["least_rate"] == pytest.approx(shown["metrics"]["least_rate"])
    lab.edit("control: true", "control: true\nlearner_price: 7")
    assert lab.computed() == ["evaluation", "report"]
