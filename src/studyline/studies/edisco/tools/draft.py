"""A pipeline for a user's instances."""

from contextlib import suppress
from pathlib import Path

from studyline.settings import parse
from studyline.sources.routing.files import Folder, is_line_set, read_instance
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.tsplib import UnsupportedError
from studyline.studies.edisco.settings import MOST_LABELLED
from studyline.yaml_files import key_lines

_OPTIMA, _QUICK = "optima.csv", 1200


def draft_pipeline(data: Path, written_as: str, options: dict[str, object]) -> str:
    form, sizes = parse(PointsFormat, options, "--read"), dict[str, list[int]]()
    if is_line_set(data, form):
        sizes["tsp"] = []
    elif data.is_file():
        instance = read_instance(data, form)
        sizes[instance.problem] = [instance.size]
    else:
        for file in (each for each in Folder(data).instances if each.name != _OPTIMA):
            with suppress(UnsupportedError):
                instance = read_instance(file, form)
                sizes.setdefault(instance.problem, []).append(instance.size)
    lines = ["study: edisco", "seed: 0", "test_sets:"]
    for problem, found in (sizes or {"tsp": []}).items():
        lines.append(
            f"  {problem}:" + (f"    # {len(found):,}, of sizes {min(found):,} to {max(found):,}" if found else "")
        )
        lines.append(key_lines({"path": written_as} | options | ({"problem": problem} if len(sizes) > 1 else {}), 4))
        if (data / _OPTIMA).is_file():
            lines.append(key_lines({"optima": f"{written_as}/{_OPTIMA}"}, 4))
        if found and min(found) <= _QUICK < max(found):
            lines.append(
                f"    size: [1, {_QUICK}]   # larger ones take minutes; from {MOST_LABELLED:,} they need a best cost"
            )
    problem = next(iter(sizes), "tsp")
    lines += [
        "# The shipped weights are scored. To go on training them, on other files of yours or on random instances:",
        "# training_sets:",
        f"#   random: {{generate: {{problem: {problem}, size: 50, count: 1000, layout: cluster}}}}",
        "# training: {start: shipped, epochs: 5, learning_rate: 0.002}",
        "# ablations: {epochs: 3}   # also train the equivariant network beside its controls",
    ]
    return "\n".join(lines) + "\n"
