"""The report. It quotes prompts only if they are not restricted."""

from pathlib import Path

from studyline.evidence.figures import house_style
from studyline.evidence.provenance import Provenance
from studyline.evidence.report import write_report
from studyline.evidence.results import Results
from studyline.studies.echo2.data.prompts import Parts, described
from studyline.studies.echo2.evaluation.findings import Findings
from studyline.studies.echo2.evaluation.scoring import ECHO
from studyline.studies.echo2.report import learning, operation
from studyline.studies.echo2.settings import Echo2Settings

_HEADLINE = {
    "untrained.reward": "test reward, untrained",
    "echo2.reward": "after ECHO-2",
    "synchronous.reward": "after synchronous training",
    "utilisation": "of the learner's time used",
    "broadcast_speedup": "times faster broadcast with peers",
}


def write(
    folder: Path, parts: Parts, found: Findings, results: Results, settings: Echo2Settings, provenance: Provenance
) -> None:
    first, plan, staleness = found.records[ECHO][0], settings.training, settings.staleness
    workers = f"{len(first.prices)} worker process{'es' * (len(first.prices) > 1)}"
    summary = (
        f"{settings.pretrained.label} with a LoRA, trained by GRPO for {plan.steps:,} steps of {plan.prompts} prompts "
        f"({described(settings.prompts)}), with {settings.sampling.group} rollouts each. They came from {workers}, "
        f"with a staleness of at most {staleness.bound}. A snapshot of {first.snapshot_bytes / 1e6:,.1f} MB went out "
        f"every {f'{staleness.period} steps' if staleness.period > 1 else 'step'}."
    )
    with house_style():
        sections = [
            learning.curves(found, settings),
            learning.held_out(parts, found, results, settings),
            operation.timeline(first),
            operation.workers(first, settings),
            learning.staleness(found, staleness.bound),
            operation.capacity(found, settings),
            operation.broadcast(found.broadcasts, settings.links),
            operation.scenarios(found.scenarios),
            learning.prompts(parts),
        ]
        write_report(
            folder, settings.report.title, summary, list(filter(None, sections)), results, provenance, _HEADLINE
        )
