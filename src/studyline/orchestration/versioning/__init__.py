"""DVC: `dvc.yaml` has a stage for each pipeline, and a good run commits its outputs and inputs."""

from studyline.orchestration.versioning.recording import record
from studyline.orchestration.versioning.stages import outdated_stages, refuse_taken_name, write_stages

__all__ = ["outdated_stages", "record", "refuse_taken_name", "write_stages"]
