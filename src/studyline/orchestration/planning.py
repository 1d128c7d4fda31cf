"""Which of a pipeline's assets are up to date, and why the others are not. It changes nothing."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from studyline.evidence.provenance import Provenance
from studyline.hashing import hash_file, hash_text
from studyline.orchestration.code import CodeIndex
from studyline.orchestration.fingerprint import Ingredients
from studyline.orchestration.inputs import Inputs
from studyline.orchestration.pipeline import Link, Pipeline, flatten
from studyline.orchestration.store import Manifest, Store, damage, read_manifest, stamp, work_name
from studyline.orchestration.study import Asset, Step, setting
from studyline.review.history import History
from studyline.settings import Operation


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
    stamp: tuple[int, int] | None = None
    """That of an output that is up to date, as it was found."""


class Planner:
    def __init__(self, pipeline: Pipeline) -> None:
        self.pipeline, self.study = pipeline, pipeline.study
        self.store = Store(pipeline.workspace, pipeline.name)
        self.inputs = Inputs(pipeline)
        self._index = CodeIndex()
        self._own_ingredients: dict[str, Ingredients] = {}
        self._fresh_links: dict[str, bool] = {}

    def plans(self, assets: Iterable[Asset] | None = None) -> dict[str, Plan]:
        """Look at the folders as they are now. The assets must include their own upstream."""
        plans: dict[str, Plan] = {}
        for asset in assets or self.study.assets:
            plans[asset.name] = self._plan(asset, plans)
        return plans

    def lineage(self, assets: Iterable[Asset]) -> list[tuple[Pipeline, Asset]]:
        """What other pipelines must bring up to date before these assets, in running order."""
        found = []
        for link in self.inputs.links_of(*assets):
            needed = link.pipeline.study.leading_to(link.asset)
            found += Planner(link.pipeline).lineage(needed) + [(link.pipeline, each) for each in needed]
        return list({(pipeline.name, asset.name): (pipeline, asset) for pipeline, asset in found}.values())

    @cached_property
    def recipe(self) -> Ingredients:
        """All that the results depend on, which leaves out the report. It names the run in MLflow."""
        return self.recipe_of([asset for asset in self.study.assets if asset.role != "report"])

    def recipe_of(self, assets: Iterable[Asset]) -> Ingredients:
        parts = [self._ingredients(asset) for asset in assets]
        return Ingredients(
            inputs={key: digest for part in parts for key, digest in part.inputs.items()},
            settings={key: value for part in parts for key, value in part.settings.items()},
            code={"all": hash_text(json.dumps([part.code for part in parts]))},
        )

    def described_settings(self) -> dict[str, str]:
        """Every setting that is hashed anywhere, with each input as its content's hash."""
        whole = self._describe(type(self.pipeline.settings).model_fields)
        return whole.settings | {key: f"sha256:{digest}" for key, digest in whole.inputs.items()}

    def _plan(self, asset: Asset, earlier: dict[str, Plan]) -> Plan:
        own = self.store.own(asset.name)
        stored = read_manifest(own)
        ready = {name: manifest.content for name in asset.upstream if (manifest := earlier[name].manifest)}
        waits_for = [name for name in asset.upstream if name not in ready]
        waits_for += [link.label for link in self.inputs.links_of(asset) if not self._is_up_to_date(link)]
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

        folder = self.store.variant(work_name(asset.name, ingredients)) if self.pipeline.is_variant else own
        if waits_for:
            return Plan(ingredients, folder, reasons=reasons, waits_for=waits_for)
        if folder != own and (kept := read_manifest(folder)) and not damage(folder, kept):
            return Plan(ingredients, folder, kept, stamp=stamp(folder))
        if not reasons:
            return Plan(ingredients, own, stored, stamp=stamp(own))
        return Plan(ingredients, folder, reasons=reasons, rejection=self.store.rejection(ingredients))

    def _is_up_to_date(self, link: Link) -> bool:
        if link.label not in self._fresh_links:
            plans = Planner(link.pipeline).plans(link.pipeline.study.leading_to(link.asset))
            self._fresh_links[link.label] = plans[link.asset.name].manifest is not None
        return self._fresh_links[link.label]

    def _ingredients(self, asset: Asset) -> Ingredients:
        """Everything but the upstream. An asset's checks count as part of it."""
        if asset.name not in self._own_ingredients:
            steps: list[Step] = [asset, *self.study.checks_of(asset)]
            kinds = [kind for step in steps for kind in step.parameters.values()]
            if Provenance in kinds or type(self.pipeline.settings) in kinds:
                described = self._describe(type(self.pipeline.settings).model_fields)
            else:
                described = self._describe(
                    key for step in steps for key in step.setting_keys(self.pipeline.settings).values()
                )
            if History in kinds and self.pipeline.reviews.is_file():
                described.inputs["reviews"] = hash_file(self.pipeline.reviews)
            described.code = self._index.hashes(step.function for step in steps)
            self._own_ingredients[asset.name] = described
        return self._own_ingredients[asset.name]

    def _describe(self, keys: Iterable[str]) -> Ingredients:
        described = Ingredients()
        for key, value in flatten({key: setting(self.pipeline.settings, key) for key in keys}):
            if isinstance(value, Path):
                described.inputs[key] = self.inputs.hashes[key]
            elif key.partition(".")[0] not in Operation.model_fields:
                described.settings[key] = json.dumps(value, ensure_ascii=False, default=str)
        return described
