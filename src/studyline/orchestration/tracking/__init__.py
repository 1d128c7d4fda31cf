"""MLflow holds one run for each recipe and one model version for each model. Asset folders are the truth."""

from studyline.orchestration.tracking.recording import record

__all__ = ["record"]
