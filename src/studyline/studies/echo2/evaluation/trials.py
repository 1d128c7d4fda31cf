"""Short real runs that differ in their pool alone, and what the simulation makes of each."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

from studyline.kept import Kept
from studyline.learning.resuming import files_once
from studyline.progress import Say
from studyline.stored import load_json, save_json
from studyline.studies.echo2.evaluation.simulation import simulate
from studyline.studies.echo2.method.capacity import Candidate, least_rate
from studyline.studies.echo2.method.coordinator import Deployment
from studyline.studies.echo2.method.record import Record, busy_seconds, step_seconds
from studyline.studies.echo2.settings import Links, Trials, Workload

if TYPE_CHECKING:
    from studyline.studies.echo2.method.learner import Course

ALL, BY_COST = "all", "by_cost"


def capacity_name(capacity: float) -> str:
    return f"capacity_{capacity:g}".replace(".", "_")


@dataclass(frozen=True)
class Timings:
    """Of a real run, after its warm-up."""

    record: Record

    @property
    def update_s(self) -> float:
        return busy_seconds(self.record.steady())

    @property
    def broadcast_s(self) -> float:
        return median(self.record.broadcasts)

    @property
    def least_rate(self) -> float:
        return least_rate(self.record.rollouts_per_step, self.update_s, self.broadcast_s, self.record.staleness.period)

    @property
    def workers(self) -> list[Candidate]:
        """Those that were active for most of the time."""
        record, steady, rates = self.record, self.record.steady(), self.record.rates()
        active = record.active(steady[0].asked, steady[-1].ended)
        usual = max(active[name] for name in rates) / 2
        return [
            Candidate(name, record.prices[name], rate) for name, rate in sorted(rates.items()) if active[name] >= usual
        ]

    @property
    def capacity(self) -> float:
        """Their rate, as a multiple of the rule's least."""
        return sum(each.rate for each in self.workers) / self.least_rate

    def workload(self, links: Links) -> Workload:
        """The broadcast's time is left to follow from the links, if they are limited."""
        return Workload(
            update_s=self.update_s,
            rollouts=self.record.rollouts_per_step,
            rollouts_per_job=self.record.rollouts_per_job,
            snapshot_gb=self.record.snapshot_bytes / 1e9,
            broadcast_s=None if links.learner_mbit or links.worker_mbit else self.broadcast_s,
            staleness=self.record.staleness,
            links=links,
        )

    def simulated_step_s(self, links: Links) -> float:
        simulated = simulate(self.workload(links), self.workers, len(self.record.updates))
        return step_seconds(simulated.steady())


def run_trials(
    folder: Path, course: "Course", deployment: Deployment, trials: Trials, training: Record, kept: Kept, say: Say
) -> list[str]:
    """The rule's least rate comes from the timings of the training. Returns warnings."""
    from studyline.studies.echo2.method.fleet import open_fleet
    from studyline.studies.echo2.method.supplies import PoolRollouts

    least, count = Timings(training).least_rate, sum(each.count for each in deployment.workers.values())
    pools = {way: deployment.pool.model_copy(update={"activate": way}) for way in (ALL, BY_COST)}
    deployments = {way: replace(deployment, pool=pool) for way, pool in pools.items() if trials.activation}
    for capacity in trials.capacities if math.isfinite(least) else ():
        limit = {"most_rate": capacity * least / count}
        slowed = {name: kind.model_copy(update=limit) for name, kind in deployment.workers.items()}
        deployments[capacity_name(capacity)] = replace(deployment, workers=slowed, pool=pools[ALL])
    short = replace(course, training=course.training.model_copy(update={"steps": trials.steps, "milestones": 1}))
    with open_fleet(deployment.pool, deployment.workers) as fleet:
        for name, own in deployments.items():

            def write(place: Path, name: str = name, own: Deployment = own) -> None:
                save_json(place / f"{name}.json", short.train(PoolRollouts(fleet, own, say), label=name).record)

            files_once(kept.under(name), folder / "trials", write)
    if math.isfinite(least):
        return []
    return ["A broadcast outlasts the training between two snapshots, so no pool is enough, and no capacity was tried."]


def load_trials(folder: Path) -> dict[str, Record]:
    return {file.stem: load_json(file, Record) for file in sorted(folder.glob("trials/*.json"))}
