"""A study's assets for one pipeline. One that is declared for `each` data set, say, becomes one per data set."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from studyline.errors import InputError
from studyline.orchestration.study import Asset, Folders, Step, Study
from studyline.settings import PipelineSettings


def expand(study: Study, settings: PipelineSettings) -> Study:
    assets: list[Asset] = []
    for declared in (each for each in study.assets if not each.when or getattr(settings, each.when)):
        for names in product(*(getattr(settings, section) for section in declared.each)):
            items = dict(zip(declared.each, names, strict=True))
            assets.append(replace(declared, items=items, reads=_reads(study, declared, items, assets)))
    if twice := [name for name, count in Counter(asset.name for asset in assets).items() if count > 1]:
        raise InputError(f"two assets would be called '{twice[0]}'. Rename one of the items that it is named after.")
    checks = [
        replace(check, asset=asset, items=asset.items, reads=_reads(study, check, asset.items, assets))
        for check in study.checks
        for asset in assets
        if asset.function is check.asset.function
    ]
    return replace(study, assets=assets, checks=checks)


def _reads(
    study: Study, step: Step, items: Mapping[str, str], assets: Sequence[Asset]
) -> dict[str, dict[tuple[str, ...], str]]:
    return {
        parameter: {
            tuple(asset.items.values()): asset.name
            for asset in assets
            if asset.function.__name__ == parameter
            and all(items.get(section, name) == name for section, name in asset.items.items())
        }
        for parameter, kind in step.parameters.items()
        if kind in (Path, Folders) and not study.is_input(parameter, kind)
    }
