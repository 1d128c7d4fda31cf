"""Bringing one asset up to date: reuse it, or compute it, check it and publish it."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from filelock import Timeout

from studyline.errors import InputError, listing
from studyline.evidence.provenance import Provenance
from studyline.orchestration.environment import environment
from studyline.orchestration.fingerprint import hash_input
from studyline.orchestration.pipeline import Pipeline
from studyline.orchestration.planning import Plan, Planner
from studyline.orchestration.store import Manifest, Verdict, stored_files
from studyline.orchestration.study import Asset, Context, Step


@dataclass(frozen=True)
class Outcome:
    state: Literal["computed", "reused", "failed"]
    folder: Path
    manifest: Manifest
    """If the asset failed, that of the output which its checks rejected."""
    reasons: list[str]


class Runner:
    """One run of a pipeline. Every step plans for itself, so Dagster may be asked for any asset alone."""

    def __init__(self, pipeline: Pipeline, say: Callable[[str], None], forced: Collection[str] = ()) -> None:
        self.pipeline, self.say, self.forced = pipeline, say, forced
        self.planner = Planner(pipeline)

    def bring_up_to_date(self, asset: Asset) -> Outcome:
        with self.exclusive():
            needed = self.pipeline.study.leading_to(asset)
            for each in needed:
                self.planner.store.recover(each.name)
            plans = self.planner.plans(needed)
            plan, forced = plans[asset.name], asset.name in self.forced
            if plan.waits_for:
                faults = [fault for each in plans.values() if each.rejection for fault in each.rejection.faults]
                raise InputError(
                    *faults,
                    f"{asset.name} needs {listing(plan.waits_for)} to be up to date. Run the whole pipeline.",
                )
            if plan.manifest and not forced:
                self.say(f"{asset.name}: reused")
                return Outcome("reused", plan.folder, plan.manifest, [])
            if plan.rejection and not forced:
                return Outcome("failed", plan.folder, plan.rejection, plan.reasons)
            return self._compute(asset, plans, ["it was forced"] * forced + plan.reasons)

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        lock = self.pipeline.workspace.lock(f"pipeline-{self.pipeline.name}")
        try:
            lock.acquire(timeout=2)
        except Timeout:
            self.say(f"waiting for another run of {self.pipeline.name}")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _compute(self, asset: Asset, plans: dict[str, Plan], reasons: list[str]) -> Outcome:
        pipeline, store, plan = self.pipeline, self.planner.store, plans[asset.name]
        self.say(f"{asset.name}: running, because {'; '.join(reasons)}")
        started = time.monotonic()
        with store.staging() as staged:
            context = Context(
                folder=staged,
                restricted=pipeline.settings.restricted,
                compute=pipeline.settings.compute,
                progress=lambda message: self.say(f"{asset.name}: {message}"),
            )
            folders = {name: each.folder for name, each in plans.items()} | {asset.name: staged}
            self._call(asset, context, folders, plans)
            checks = {
                check.name: _validate(self._call(check, context, folders, plans))
                for check in pipeline.study.checks_of(asset)
            }
            for key, digest in plan.ingredients.inputs.items():
                if hash_input(pipeline.inputs[key]) != digest:
                    raise InputError(f"{pipeline.inputs[key].name} changed during the run. Run again once it is saved.")

            manifest = Manifest(
                ingredients=plan.ingredients,
                files=stored_files(staged),
                checks=checks,
                warnings=context.warnings,
                metadata=context.metadata,
                curves=context.curves,
                environment=environment(pipeline),
                seconds=round(time.monotonic() - started, 1),
            )
            folder = store.variant(asset.name, plan.ingredients) if pipeline.is_variant else store.own(asset.name)
            if manifest.faults:
                store.reject(manifest)
                return Outcome("failed", folder, manifest, reasons)
            if kept := store.publish(staged, manifest, folder):
                self.say(
                    f"warning: {asset.name} held other files. They are now in {pipeline.workspace.relative(kept)}."
                )
        self.say(f"{asset.name}: computed in {manifest.seconds} s")
        return Outcome("computed", folder, manifest, reasons)

    def _call(self, step: Step, context: Context, folders: dict[str, Path], plans: dict[str, Plan]) -> Any:
        arguments = {
            name: getattr(self.pipeline.settings, key) for name, key in self.planner.settings_for(step).items()
        }
        for name, kind in step.parameters.items():
            if kind is Context:
                arguments[name] = context
            elif kind is Path:
                arguments[name] = folders[name]
            elif kind is Provenance:
                arguments[name] = self._provenance(plans)
            elif kind is type(self.pipeline.settings):
                arguments[name] = self.pipeline.settings
        return step.function(**arguments)

    def _provenance(self, plans: dict[str, Plan]) -> Provenance:
        checks, warnings = [], []
        for asset, plan in plans.items():
            for name, verdict in (plan.manifest.checks if plan.manifest else {}).items():
                met = verdict.expectations - len(verdict.warnings)
                checks.append(
                    f"The data check '{name}' passed on {asset}: {met} of {verdict.expectations} expectations were met."
                )
            warnings += plan.manifest.all_warnings if plan.manifest else []
        return Provenance(
            self.pipeline.name, self.planner.described_settings(), checks, warnings, environment(self.pipeline)
        )


def _validate(suites: Any) -> Verdict:
    from studyline.orchestration.checks import validate  # takes seconds to import

    return validate(suites)
