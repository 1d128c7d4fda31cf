"""What `workspace.yaml` loads: the assets of every pipeline in the workspace."""

from studyline.orchestration.definitions import workspace_definitions
from studyline.orchestration.workspace import Workspace

defs = workspace_definitions(Workspace.find())
