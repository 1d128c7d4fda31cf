"""A trajectory for people to read."""

from collections.abc import Sequence

from studyline.evidence.report import Case
from studyline.studies.edma.data.items import Item
from studyline.studies.edma.data.pictures import as_jpeg
from studyline.studies.edma.method.trajectory import Step, Trajectory

_THUMBNAIL, _MOST_PICTURES = 160, 4


def overview(found: Trajectory) -> list[str]:
    shares = ", ".join(f"{modality} {share:.0%}" for modality, share in found.shares.items())
    options = "; ".join(f"{each.view} {each.kept} of {each.of}, h {each.entropy:.2f}" for each in found.options)
    return [f"Shares of the entropy reduction: {shares or 'nothing was narrowed'}.", f"Views: {options}."]


def happened(step: Step) -> str:
    if step.action == "reading":
        return f"Read: {step.reason}"
    joining = {"fusion": "with", "bridge": "from"}.get(step.action, "of")
    return f"{step.action.capitalize()} {joining} {step.by or step.view}: {step.reason}"


def as_case(found: Trajectory, items: Sequence[Item], gold: Sequence[str] = (), f1: float | None = None) -> Case:
    table = [
        {
            "Step": happened(step),
            "Kept": f"{step.kept}\u00a0of\u00a0{step.of}",
            "h": f"{step.entropy:.3f}",
            "Reduction": f"{step.reduction:.3f}" if step.by else "",
            "Evidence": "\n".join(f"[{each.item}] {each.text}" for each in step.evidence),
        }
        for step in found.steps
    ]
    read = {each.item for step in found.steps if step.action == "reading" for each in step.evidence}
    files = [(item.title, item.picture) for item in items if item.picture and item.id in read][:_MOST_PICTURES]
    marked = f" (labelled: {'; '.join(gold)}; F1 {f1:.2f})" if f1 is not None else ""
    summary = f"{found.question} → {found.answer or 'no answer'}{marked}"
    return Case(summary, "\n".join(overview(found)), table, {title: as_jpeg(file, _THUMBNAIL) for title, file in files})


def as_lines(found: Trajectory) -> list[str]:
    """For a terminal, to which no file may send control characters."""
    lines = [found.answer or "No answer was found.", ""]
    for number, step in enumerate(found.steps, 1):
        reduction = f", reduction {step.reduction:.3f}" * bool(step.by)
        counts = f" ({step.kept} of {step.of} kept, h {step.entropy:.3f}{reduction})"
        lines.append(f"{number}. {happened(step)}{counts * (step.action != 'reading')}")
        lines += [f"     [{each.item}] {each.text[:140]}{'…' * (len(each.text) > 140)}" for each in step.evidence]
    return ["".join(each if each.isprintable() else " " for each in line) for line in [*lines, "", *overview(found)]]
