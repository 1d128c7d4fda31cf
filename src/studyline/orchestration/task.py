"""The body of one step, which can be sent to any process that sees the workspace. It publishes nothing."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from studyline.errors import InputError
from studyline.evidence.provenance import Provenance
from studyline.kept import Kept
from studyline.orchestration.catalogue import find_study
from studyline.orchestration.environment import software
from studyline.orchestration.expansion import expand
from studyline.orchestration.fingerprint import Ingredients
from studyline.orchestration.store import Manifest, Verdict, stored_files
from studyline.orchestration.study import Context, Study
from studyline.progress import Say
from studyline.review.history import History
from studyline.settings import PipelineSettings

_OWED = {"evaluation": ("results.json", "Results.save"), "report": ("index.html", "write_report")}


def validate_here(suites: Any) -> Verdict:
    from studyline.orchestration.checks import validate  # takes seconds to import

    return validate(suites)


class Made(NamedTuple):
    folder: Path
    manifest: Manifest


@dataclass(frozen=True)
class Task:
    root: Path
    asset: str
    settings: PipelineSettings
    ingredients: Ingredients
    upstream: dict[str, Path]
    provenance: Provenance
    scratch: Path
    kept: Path
    lasting: Path
    reviews: Path

    @property
    def study(self) -> Study:
        return expand(find_study(self.settings.study, self.root).study, self.settings)

    def run(self, say: Say, validate: Callable[[Any], Verdict] = validate_here) -> Made:
        """Compute the asset and check it."""
        started, study = time.monotonic(), self.study
        asset, compute = study.asset(self.asset), self.settings.compute
        # An attempt has a folder to itself, since a worker given up for dead may still be writing.
        folder = Path(tempfile.mkdtemp(dir=self.scratch), asset.name)
        folder.mkdir()
        lasting = Kept(self.lasting).under(*self.ingredients.code.values())
        stores = Kept(self.kept), lasting, self.lasting / "calls"
        context = Context(folder, self.settings.restricted, compute, say, *stores, asset.items)
        provenance = replace(self.provenance, environment=self.provenance.environment | software(compute))
        given = self.settings, self.upstream | {self.asset: folder}, context, provenance, History(self.reviews)
        asset.call(*given)
        if (owed := _OWED.get(asset.role)) and not (folder / owed[0]).is_file():
            raise InputError(f"The step `{asset.name}` wrote no {owed[0]} in context.folder. Call `{owed[1]}` in it.")
        checks = {check.name: validate(check.call(*given)) for check in study.checks_of(asset)}
        manifest = Manifest(
            ingredients=self.ingredients,
            files=stored_files(folder),
            checks=checks,
            warnings=context.warnings,
            metadata=context.metadata,
            curves=context.curves,
            environment=provenance.environment,
            seconds=round(time.monotonic() - started, 1),
        )
        return Made(folder, manifest)


Place = Callable[[Task, Say], Made]
"""Where tasks run. `Task.run` is this process."""
