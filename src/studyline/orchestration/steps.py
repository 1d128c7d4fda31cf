"""Bringing one asset up to date: reuse it, or have it computed and checked, and publish it."""

import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import Timeout

from studyline.errors import InputError, counted, listing
from studyline.evidence.provenance import Provenance
from studyline.orchestration.code import refuse_edited
from studyline.orchestration.environment import git_state
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.places import place_for
from studyline.orchestration.planning import Plan, Planner
from studyline.orchestration.store import Manifest, stamp, work_name
from studyline.orchestration.study import Asset
from studyline.orchestration.task import Made, Place, Task
from studyline.progress import Say


@dataclass(frozen=True)
class Outcome:
    state: Literal["computed", "reused", "failed"]
    folder: Path
    manifest: Manifest
    """If the asset failed, that of the output which its checks rejected."""
    reasons: list[str]


class Runner:
    """One run of a pipeline. Every step plans for itself, so Dagster may be asked for any asset alone."""

    def __init__(
        self,
        pipeline: Pipeline,
        say: Say,
        forced: Collection[str] = (),
        place: Place | None = None,
        waiting: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        """`waiting` surrounds each wait for a task or for another run."""
        self.pipeline, self.say, self.forced, self._waiting = pipeline, say, forced, waiting
        self.planner, self._place = Planner(pipeline), place or place_for(pipeline.settings.compute)
        self._store, self._warned = self.planner.store, set[str]()

    def bring_up_to_date(self, asset: Asset) -> Outcome:
        outcome = None
        while outcome is None:
            plan = self.look(asset)[asset.name]
            outcome = self._settled(asset, plan) or self._claim(asset, work_name(asset.name, plan.ingredients))
        inputs = self.planner.inputs
        for key in inputs.absent:
            self.warn(f"{inputs.describe_absence(key)}, so its recorded hash stands for it.")
        if inputs.read_by(asset) and not self.pipeline.is_variant:
            with self._store.lock():
                inputs.record()
        return outcome

    def warn(self, message: str) -> None:
        """Once in a run."""
        if message not in self._warned:
            self._warned.add(message)
            self.say(f"warning: {message}")

    def look(self, asset: Asset) -> dict[str, Plan]:
        """The plans of an asset and its upstream, which must be up to date."""
        needed = self.pipeline.study.leading_to(asset)
        with self._store.lock():
            for each in needed:
                self._store.recover(each.name)
            plans = self.planner.plans(needed)
        if waits_for := plans[asset.name].waits_for:
            faults = [fault for each in plans.values() if each.rejection for fault in each.rejection.faults]
            raise InputError(
                *faults, f"{asset.name} needs {listing(waits_for)} to be up to date. Run the whole pipeline."
            )
        return plans

    def _settled(self, asset: Asset, plan: Plan) -> Outcome | None:
        if asset.name in self.forced:
            return None
        if plan.manifest:
            self.say(f"{asset.name}: reused")
            return Outcome("reused", plan.folder, plan.manifest, [])
        return Outcome("failed", plan.folder, plan.rejection, plan.reasons) if plan.rejection else None

    def _claim(self, asset: Asset, work: str) -> Outcome | None:
        """Do a piece of work, unless another run does it first. None if another run changed what it rests on."""
        with self._sole_owner(asset, work):
            plans = self.look(asset)
            if work_name(asset.name, plans[asset.name].ingredients) != work:
                return None
            return self._settled(asset, plans[asset.name]) or self._compute(asset, work, plans)

    @contextmanager
    def _sole_owner(self, asset: Asset, work: str) -> Iterator[None]:
        lock = self._store.lock(work)
        with self._waiting():
            try:
                lock.acquire(timeout=2)
            except Timeout:
                self.say(f"{asset.name}: waiting for another run, which is computing it")
                lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _compute(self, asset: Asset, work: str, plans: dict[str, Plan]) -> Outcome | None:
        plan, kept = plans.pop(asset.name), self._store.kept(work)
        reasons = ["it was forced"] * (asset.name in self.forced) + plan.reasons
        self.planner.inputs.refuse_absent(asset, reasons)
        refuse_edited(plan.ingredients.code)
        self.say(f"{asset.name}: running, because {'; '.join(reasons)}")
        if kept.exists():
            self.say(f"{asset.name}: going on from the work of a run that was stopped")

        folders = {name: each.folder for name, each in plans.items()}
        with self._store.scratch(work) as scratch:
            settings, origin = self.pipeline.settings, self._origin(plans)
            places = scratch, kept, self._store.kept("lasting"), self.pipeline.reviews
            task = Task(self.pipeline.workspace.root, asset.name, settings, plan.ingredients, folders, origin, *places)
            try:
                with self._waiting():
                    made = self._place(task, lambda message: self.say(f"{asset.name}: {message}"))
            except Exception:
                if self._overtaken(plans):
                    return None
                raise
            shutil.rmtree(kept, ignore_errors=True)
            self.planner.inputs.refuse_changed(asset)
            return None if self._overtaken(plans) else self._publish(asset, work, made, reasons)

    def _overtaken(self, upstream: dict[str, Plan]) -> bool:
        """Whether an upstream folder was replaced while the step may have been reading it."""
        with self._store.lock():
            return any(plan.stamp != stamp(plan.folder) for plan in upstream.values())

    def _publish(self, asset: Asset, work: str, made: Made, reasons: list[str]) -> Outcome:
        folder = self._store.variant(work) if self.pipeline.is_variant else self._store.own(asset.name)
        with self._store.lock():
            if made.manifest.faults:
                self._store.reject(made.manifest)
                return Outcome("failed", folder, made.manifest, reasons)
            if moved := self._store.publish(made.folder, made.manifest, folder):
                self.warn(f"{asset.name} held other files. They are now in {self.pipeline.workspace.relative(moved)}.")
        self.say(f"{asset.name}: computed in {made.manifest.seconds} s")
        return Outcome("computed", folder, made.manifest, reasons)

    def _origin(self, upstream: dict[str, Plan]) -> Provenance:
        manifests = {asset: plan.manifest for asset, plan in upstream.items() if plan.manifest}
        checks = [
            f"The data check '{name}' passed on {asset}, by {counted(verdict.expectations, 'expectation')}"
            + (f", with {counted(len(verdict.warnings), 'warning')}." if verdict.warnings else ".")
            for asset, manifest in manifests.items()
            for name, verdict in manifest.checks.items()
            if verdict.expectations
        ]
        warnings = [warning for manifest in manifests.values() for warning in manifest.all_warnings]
        settings = self.planner.described_settings()
        return Provenance(self.pipeline.name, settings, checks, warnings, git_state(self.pipeline.workspace))
