"""The `champion` alias goes to a new model only if that does as well as its holder, on the same validation rows."""

from pathlib import Path

from studyline.errors import InputError
from studyline.orchestration.steps import Outcome, Runner
from studyline.orchestration.study import Asset
from studyline.orchestration.tracking.client import Tracker
from studyline.orchestration.tracking.records import CHAMPION, CONTEST_TAG, TrackedVersion


def contest(tracker: Tracker, runner: Runner, asset: Asset, outcome: Outcome, version: TrackedVersion) -> None:
    """The champion's stored score is never used, since the data may have changed after it was earned."""
    if tracker.aliases().get(CHAMPION) in (None, version.number):
        wins, verdict = True, "It had no rival."
    else:
        holder = tracker.version(CHAMPION)
        with tracker.download(holder) as folder:
            wins, verdict = _judge(runner, asset, outcome.folder, folder, holder.number)
    if wins:
        tracker.client.set_registered_model_alias(tracker.name, CHAMPION, str(version.number))
    tracker.client.set_model_version_tag(tracker.name, str(version.number), CONTEST_TAG, verdict)
    runner.say(f"{asset.name}: version {version.number} is {'now' if wins else 'not'} the champion. {verdict}")


def _judge(runner: Runner, asset: Asset, challenger: Path, champion: Path | None, holder: int) -> tuple[bool, str]:
    if champion is None:
        return True, f"The files of version {holder} are lost or damaged."
    rescore, plans = runner.pipeline.study.rescore, runner.look(asset)
    assert rescore
    try:
        new, old = rescore([challenger, champion], **{name: plans[name].folder for name in asset.upstream})
    except InputError as error:
        return False, f"Version {holder} cannot be rescored: {error}. To replace it, delete the alias in MLflow."
    scores = f"Its validation {new.metric} is {new.value:.4f}, and version {holder}'s {old.value:.4f} on the same rows."
    return new.value >= old.value, scores
