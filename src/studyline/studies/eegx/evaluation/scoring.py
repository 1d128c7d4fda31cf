"""One task's balanced accuracy by method and condition, on shared resamples of its subjects."""

from pathlib import Path

import polars as pl

from studyline.evidence.results import Estimate
from studyline.review.history import History
from studyline.studies.eegx.data.labelled import RECORDED, Condition, Labelled
from studyline.studies.eegx.data.tasks import Folders, title
from studyline.studies.eegx.evaluation import predictions
from studyline.studies.neurodoc import BenchmarkTask

Key = tuple[str, Condition]
_SMALL_HEADSET = 8


class Scores:
    def __init__(
        self, task: BenchmarkTask, own: list[Path], baselines: Folders, history: History, resamples: int, seed: int
    ) -> None:
        """`own` are the folders of EEG-X's predictions, and `baselines` those of NeuroDoc's backbones."""
        others = task.predictions(baselines)
        self.task, self.title, self.baselines = task, title(task), list(others)
        self.predictions = predictions.read(own, task) | {(name, RECORDED): each for name, each in others.items()}
        self._names = {key: str(index) for index, key in enumerate(self.predictions)}
        named = {self._names[key]: each for key, each in self.predictions.items()}
        self.scored = task.scored(named, history, resamples, seed)

    @property
    def data(self) -> str:
        scored = self.scored
        marks = ["simulated" if scored.simulated else "real", scored.units, "unreviewed" * (not scored.completed)]
        return "; ".join(filter(None, [*marks, "class and recording are confounded" * scored.confounded]))

    @property
    def smaller_headset(self) -> Condition | None:
        """Eight channels or, of a task with no more, the next fewer."""
        cuts = (each for _, each in self.predictions if each.kind == "channels" and each.level <= _SMALL_HEADSET)
        return max(cuts, default=None)

    def estimate(self, key: Key) -> Estimate:
        figure = self.scored.common(self._names[key])
        assert figure
        return self.scored.estimate(figure, (0, 1))

    def value(self, method: str) -> float:
        return self.estimate((method, RECORDED)).value or 0

    def gain(self, key: Key, control: Key) -> Estimate | None:
        if not {key, control} <= set(self._names):
            return None
        one, other = self.scored.common(self._names[key]), self.scored.common(self._names[control])
        return self.scored.estimate(one - other) if one and other else None

    def table(self) -> pl.DataFrame:
        rows = [
            {"task": self.title, "method": method, "kind": kind, "level": float(level)} | dict(self.estimate(key))
            for key in self.predictions
            for method, (kind, level) in [key]
        ]
        table = pl.DataFrame(rows, schema_overrides=dict.fromkeys(["value", "low", "high"], pl.Float64))
        return table.with_columns(
            chance=1 / self.task.windows.layout.classes, channels=len(Labelled(self.task.windows).sites)
        )

    def by_unit(self) -> pl.DataFrame:
        """Each held-out unit's balanced accuracy, over the classes that it has. Units are usually subjects."""
        windows = self.task.windows
        return pl.concat(
            windows.table.select("unit", "fold", "y", right=pl.Series(predicted.argmax(axis=1) == windows.y))
            .group_by("unit", "fold", "y", maintain_order=True)
            .mean()
            .group_by("unit", "fold", maintain_order=True)
            .agg(value=pl.col("right").mean())
            .select(task=pl.lit(self.title), method=pl.lit(method), unit="unit", fold="fold", value="value")
            for (method, condition), predicted in self.predictions.items()
            if condition == RECORDED
        )
