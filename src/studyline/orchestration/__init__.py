"""Running any study's assets: fingerprints, storage, checks, Dagster, DVC and MLflow. It names no study."""

import os

# These must be set before the libraries are imported, and child processes inherit them.
os.environ.update(
    DAGSTER_DISABLE_TELEMETRY="1",
    DVC_NO_ANALYTICS="1",
    GX_ANALYTICS_ENABLED="false",
    MLFLOW_DISABLE_TELEMETRY="true",
    MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR="false",
    MLFLOW_MODEL_CATALOG_URI="",
    MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
)
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")  # a later run makes up for what a lost server missed
