"""What a model that is stored in MLflow calls. Stored models keep their copy of the call, so it can never change."""

from pathlib import Path
from typing import Any

from studyline.orchestration.catalogue import find_study


def predict_with(study: str, model: Path, table: Any, code: Path | None = None) -> Any:
    """A pandas data frame of predictions. A workspace's study comes as `code`, as it was when it was registered."""
    return find_study(study, code).study.predictions(model, table, None, {}).to_pandas()
