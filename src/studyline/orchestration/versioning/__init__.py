"""DVC: `dvc.yaml` has a stage for each pipeline, and a good run commits its outputs and inputs."""

from studyline.orchestration.versioning.recording import record
from studyline.orchestration.versioning.stages import refuse_taken_name, stage_is_outdated, write_stages

__all__ = ["record", "refuse_taken_name", "stage_is_outdated", "write_stages"]
