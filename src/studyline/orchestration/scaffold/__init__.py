"""The files that Studyline writes for a user to go on from: a workspace, a pipeline, a study."""
