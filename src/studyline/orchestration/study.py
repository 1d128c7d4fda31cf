"""What a study's asset module declares. Dagster is imported only when `definitions` turns it into assets."""

import inspect
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from studyline.errors import InputError, suggestion
from studyline.evidence.provenance import Provenance
from studyline.kept import Kept
from studyline.settings import Compute, PipelineSettings

if TYPE_CHECKING:
    import polars as pl

    from studyline.evidence.rules import Suite
    from studyline.evidence.validation import Validation

Role = Literal["data", "model", "evaluation", "report"]
_PACKAGE = "studyline.assets"


@dataclass(frozen=True)
class Context:
    """What a step may use without making its output stale."""

    folder: Path
    """Empty at first. It becomes the asset's folder once the step and its checks have succeeded."""
    restricted: bool
    compute: Compute
    progress: Callable[[str], None]
    kept: Kept
    """For partial work. It is there again if the step is killed and rerun, and removed once the step has succeeded."""
    metadata: dict[str, Any] = field(default_factory=dict)
    """Aggregates for Dagster to show. `figure` may name a PNG file in the folder."""
    warnings: list[str] = field(default_factory=list)
    """Shown by every run that uses the output, and at the top of the report. They must hold no one's data."""
    curves: dict[str, list[float]] = field(default_factory=dict)
    """Training curves for MLflow."""


@dataclass(frozen=True)
class Step:
    """A function whose parameters say what it depends on.

    A `Path` is the folder of the asset of that name. `Context` and `Provenance` are supplied. Anything else is
    the pipeline's setting of that name or, failing that, of that type. A report may ask for the settings whole.
    """

    function: Callable[..., Any]

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def description(self) -> str | None:
        return inspect.getdoc(self.function)

    @property
    def parameters(self) -> dict[str, Any]:
        return {name: parameter.annotation for name, parameter in inspect.signature(self.function).parameters.items()}

    @property
    def upstream(self) -> list[str]:
        return [name for name, kind in self.parameters.items() if kind is Path]

    def setting_keys(self, settings: PipelineSettings) -> dict[str, str]:
        """The key of the setting that each parameter stands for, unless it is supplied or an asset."""
        fields = type(settings).model_fields
        by_type = {described.annotation: key for key, described in fields.items()}
        supplied = (Path, Context, Provenance, type(settings))
        return {
            name: name if name in fields else by_type[kind]
            for name, kind in self.parameters.items()
            if kind not in supplied
        }

    def call(self, settings: PipelineSettings, folders: dict[str, Path], context: Context, origin: Provenance) -> Any:
        supplied = {Context: context, Provenance: origin, type(settings): settings}
        return self.function(
            **{name: getattr(settings, key) for name, key in self.setting_keys(settings).items()},
            **{name: folders[name] for name in self.upstream},
            **{name: supplied[kind] for name, kind in self.parameters.items() if kind in supplied},
        )


@dataclass(frozen=True)
class Asset(Step):
    role: Role


@dataclass(frozen=True)
class Check(Step):
    asset: Asset


def asset(*, role: Role) -> Callable[[Callable[..., None]], Asset]:
    """Declare a step that writes its output into `context.folder`.

    Args:
        role: A `model` is registered in MLflow and used by `predict`. An `evaluation` saves `Results`. A
            `report` writes `index.html` and `figures/`.
    """
    return lambda function: Asset(function, role)


def asset_check(*, asset: Asset) -> Callable[[Callable[..., "list[Suite]"]], Check]:
    """Declare rules that an asset must pass before it is published. It may read the asset and its upstream."""
    return lambda function: Check(function, asset)


@dataclass(frozen=True)
class Study:
    summary: str
    settings: type[PipelineSettings]
    assets: Sequence[Asset]
    """Each after those that it depends on."""
    checks: Sequence[Check]
    draft: Callable[[Path, str, dict[str, object]], str]
    """A pipeline file, from a user's data, the path to write for it, and the `--read` options."""
    predict: Callable[[Path, Any, Any, dict[str, object]], "pl.DataFrame"]
    """Predictions, from the model's folder, a path or data frame, the settings if known, and `--read`."""
    rescore: "Callable[..., list[Validation]] | None" = None
    """Given models' folders, and by name those upstream of the model, each one's score on the same validation rows.

    It raises `InputError` if one cannot be scored on them.
    """
    headline: Sequence[str] = ()
    """The metrics that `compare` shows, where * stands for anything."""

    def asset(self, name: str) -> Asset:
        by_name = {asset.name: asset for asset in self.assets}
        if name not in by_name:
            raise InputError(f"There is no asset '{name}'. {suggestion(name, by_name)}")
        return by_name[name]

    def with_role(self, role: Role) -> Asset | None:
        return next((asset for asset in self.assets if asset.role == role), None)

    def checks_of(self, asset: Asset) -> list[Check]:
        return [check for check in self.checks if check.asset is asset]

    def leading_to(self, last: Asset) -> list[Asset]:
        """An asset and everything that it depends on, in running order."""
        needed = {last.name}
        for asset in reversed(self.assets):
            if asset.name in needed:
                needed.update(asset.upstream)
        return [asset for asset in self.assets if asset.name in needed]


def study_names() -> list[str]:
    modules = pkgutil.iter_modules(import_module(_PACKAGE).__path__)
    return sorted(module.name for module in modules if module.name != "definitions")


def find_study(name: str) -> Study:
    if name not in study_names():
        raise InputError(f"There is no study '{name}'. {suggestion(name, study_names())}")
    study: Study = import_module(f"{_PACKAGE}.{name}").STUDY
    return study


def predict_with(study: str, model: Path, table: Any) -> Any:
    """A pandas data frame of predictions. Models stored in MLflow call this."""
    return find_study(study).predict(model, table, None, {}).to_pandas()
