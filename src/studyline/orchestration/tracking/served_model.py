"""What `mlflow.pyfunc.load_model` runs. MLflow copies this file into each model, so nothing is pickled.

Stored models keep their copy, so the names that it uses from Studyline can never change.
"""

from pathlib import Path

import mlflow
from mlflow.pyfunc.model import PythonModel, PythonModelContext

from studyline.orchestration.serving import predict_with


class StudyModel(PythonModel):
    # MLflow would derive a schema from type hints, and the columns depend on the model.
    def predict(self, context: PythonModelContext, model_input, params=None):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN201
        folders = {name: Path(folder) for name, folder in context.artifacts.items()}
        return predict_with(context.model_config["study"], folders["model"], model_input, folders.get("code"))


mlflow.models.set_model(StudyModel())
