"""Which of a pipeline's assets are up to date, and why the others are not. It changes nothing."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from studyline.errors import InputError
from studyline.evidence.provenance import Provenance
from studyline.orchestration.code import CodeIndex
from studyline.orchestration.fingerprint import Ingredients, hash_input, hash_text
from studyline.orchestration.pipeline import Pipeline, flatten
from studyline.orchestration.store import Manifest, Store, damage, read_manifest
from studyline.orchestration.study import Asset, Context, Step

_UNHASHED = ("compute.",)


@dataclass(frozen=True)
class Plan:
    ingredients: Ingredients
    folder: Path
    """Where the output is, or will be."""
    manifest: Manifest | None = None
    """Set only when the output is up to date."""
    reasons: list[str] = field(default_factory=list)
    waits_for: list[str] = field(default_factory=list)
    """Upstream assets that are not up to date. Until they are, nobody knows whether their content changes."""
    rejection: Manifest | None = None
    """The stored verdict, if these very ingredients have failed a data check."""


class Planner:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.study = pipeline, pipeline.study
        self.store = Store(pipeline.workspace, pipeline.name)
        self._index = CodeIndex()
        self._own_ingredients: dict[str, Ingredients] = {}

    def plans(self, assets: Iterable[Asset] | None = None) -> dict[str, Plan]:
        """Look at the folders as they are now. The assets must include their own upstream."""
        plans: dict[str, Plan] = {}
        for asset in assets or self.study.assets:
            plans[asset.name] = self._plan(asset, plans)
        return plans

    @cached_property
    def input_hashes(self) -> dict[str, str]:
        hashes, faults = {}, []
        for key, path in self.pipeline.inputs.items():
            try:
                hashes[key] = hash_input(path)
            except OSError as error:
                shown = self.pipeline.workspace.relative(path)
                faults.append(
                    f"{self.pipeline.file.name}: {key}: cannot read {shown}: {error.strerror}. "
                    "A relative path starts at the workspace."
                )
        if faults:
            raise InputError(*faults)
        return hashes

    @cached_property
    def recipe(self) -> Ingredients:
        """All that the results depend on, which leaves out the report. It names the experiment in MLflow."""
        parts = [self._ingredients(asset) for asset in self.study.assets if asset.role != "report"]
        return Ingredients(
            inputs={key: digest for part in parts for key, digest in part.inputs.items()},
            settings={key: value for part in parts for key, value in part.settings.items()},
            code={"all": hash_text(json.dumps([part.code for part in parts]))},
        )

    def settings_for(self, step: Step) -> dict[str, str]:
        """The key of the setting that each of a step's other parameters stands for."""
        fields = type(self.pipeline.settings).model_fields
        by_type = {described.annotation: key for key, described in fields.items()}
        supplied = (Path, Context, Provenance, type(self.pipeline.settings))
        return {
            name: name if name in fields else by_type[kind]
            for name, kind in step.parameters.items()
            if kind not in supplied
        }

    def described_settings(self) -> dict[str, str]:
        """Every setting that is hashed anywhere, with each input as its content's hash."""
        whole = self._describe(type(self.pipeline.settings).model_fields)
        return whole.settings | {key: f"sha256:{digest}" for key, digest in whole.inputs.items()}

    def _plan(self, asset: Asset, earlier: dict[str, Plan]) -> Plan:
        own = self.store.own(asset.name)
        stored = read_manifest(own)
        ready = {name: manifest.content for name in asset.upstream if (manifest := earlier[name].manifest)}
        waits_for = [name for name in asset.upstream if name not in ready]
        # An upstream that has yet to run is taken as unchanged, so that the reasons given are certain ones.
        assumed = stored.ingredients.upstream if stored else {}
        upstream = {name: ready.get(name) or assumed.get(name, "") for name in asset.upstream}
        ingredients = self._ingredients(asset).model_copy(update={"upstream": upstream})

        if stored is None:
            reasons = [
                "its output is damaged: the manifest" if own.exists() and any(own.iterdir()) else "it has not run yet"
            ]
        elif stored.ingredients.fingerprint != ingredients.fingerprint:
            reasons = ingredients.changes_since(stored.ingredients) or ["its ingredients changed"]
        else:
            reasons = list(filter(None, [damage(own, stored)]))

        folder = self.store.variant(asset.name, ingredients) if self.pipeline.is_variant else own
        if waits_for:
            return Plan(ingredients, folder, reasons=reasons, waits_for=waits_for)
        if folder != own and (kept := read_manifest(folder)) and not damage(folder, kept):
            return Plan(ingredients, folder, kept)
        if not reasons:
            return Plan(ingredients, own, stored)
        return Plan(ingredients, folder, reasons=reasons, rejection=self.store.rejection(ingredients))

    def _ingredients(self, asset: Asset) -> Ingredients:
        """Everything but the upstream. An asset's checks count as part of it."""
        if asset.name not in self._own_ingredients:
            steps: list[Step] = [asset, *self.study.checks_of(asset)]
            if {Provenance, type(self.pipeline.settings)} & set(asset.parameters.values()):
                described = self._describe(type(self.pipeline.settings).model_fields)
            else:
                described = self._describe(key for step in steps for key in self.settings_for(step).values())
            described.code = self._index.hashes(step.function for step in steps)
            self._own_ingredients[asset.name] = described
        return self._own_ingredients[asset.name]

    def _describe(self, keys: Iterable[str]) -> Ingredients:
        described = Ingredients()
        for key, value in flatten({key: getattr(self.pipeline.settings, key) for key in keys}):
            if isinstance(value, Path):
                described.inputs[key] = self.input_hashes[key]
            elif not key.startswith(_UNHASHED):
                described.settings[key] = json.dumps(value, ensure_ascii=False, default=str)
        return described
