"""A finished training, and its folder."""

from dataclasses import dataclass
from pathlib import Path

from studyline.stored import load_json, save_json
from studyline.studies.echo2.method.record import Record
from studyline.studies.echo2.settings import Training

_RECORD = "record.json"


@dataclass(frozen=True)
class Run:
    record: Record
    snapshots: dict[int, bytes]
    """After each milestone's step."""

    def save(self, folder: Path) -> None:
        save_json(folder / _RECORD, self.record)
        for step, snapshot in self.snapshots.items():
            (folder / f"{step}.safetensors").write_bytes(snapshot)


def milestones(training: Training) -> list[int]:
    """The last step is one."""
    count = training.milestones
    return sorted({-(-training.steps * place // count) for place in range(1, count + 1)})


def load_records(folder: Path) -> list[Record]:
    """Of all the runs in an asset's folder."""
    return [load_json(run / _RECORD, Record) for run in _runs(folder)]


def snapshot_files(folder: Path) -> list[dict[int, Path]]:
    """Likewise, by step."""
    return [dict(sorted((int(file.stem), file) for file in run.glob("*.safetensors"))) for run in _runs(folder)]


def _runs(folder: Path) -> list[Path]:
    return sorted((file.parent for file in folder.glob(f"*/{_RECORD}")), key=lambda run: int(run.name))


def warnings_of(records: list[Record]) -> list[str]:
    updates = [update for record in records for update in record.updates]
    found = list(dict.fromkeys(note for record in records for note in record.notes))
    if failures := sum(update.failures for update in updates):
        found.append(f"The reward function failed on {failures:,} groups, which gave no gradient.")
    if (share := sum(update.informative for update in updates) / len(updates)) < 0.1:
        found.append(
            f"Rewards differed within {share:.0%} of the groups, and the others teach nothing. "
            "Choose prompts that the model solves about half the time, or allow it more tokens."
        )
    return found


def curves_of(record: Record) -> dict[str, list[float]]:
    return {
        "reward": [each.reward for each in record.updates if each.reward is not None],
        "staleness": [max(each.staleness) for each in record.updates],
        "ratio_deviation": [each.deviation for each in record.updates],
    }
