"""What Studyline looks up in MLflow, and the tags by which it finds it."""

from dataclasses import dataclass
from typing import Protocol

from studyline.orchestration.services import Addresses

RECIPE_TAG = "studyline.recipe"
CONTENT_TAG = "studyline.content"
SERVING_TAG = "studyline.serving"
CONTEST_TAG = "studyline.contest"
VALIDATION_TAG = "studyline.validation"
CODE_TAG = "studyline.code"
INPUT_TAG = "input."
PARENT_TAG = "mlflow.parentRunId"
CURRENT, CHAMPION = "current", "champion"


def asset_tag(asset: str) -> str:
    """It holds the asset's content hash, and is set last, once all else of the asset is logged."""
    return f"studyline.asset.{asset}"


def page(addresses: Addresses, path: str) -> str:
    """Without the query, MLflow opens its pages for language-model traces."""
    return f"{addresses.mlflow}/#/{path}?workflowType=machine_learning"


@dataclass(frozen=True)
class TrackedRun:
    id: str
    experiment: str
    tags: dict[str, str]
    artifacts: str

    def url(self, addresses: Addresses) -> str:
        return page(addresses, f"experiments/{self.experiment}/runs/{self.id}")


@dataclass(frozen=True)
class TrackedVersion:
    number: int
    tags: dict[str, str]
    source: str


class Records(Protocol):
    """One pipeline's experiment and registered model."""

    def run(self, recipe: str) -> TrackedRun | None: ...

    def versions(self, content: str) -> list[TrackedVersion]:
        """The newest first."""

    def aliases(self) -> dict[str, int]: ...

    def has_files(self, uri: str) -> bool: ...
