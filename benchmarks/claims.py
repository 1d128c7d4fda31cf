"""Print docs/claims.md: every claim in benchmarks/results/, with its verdict and its data."""

import json
from collections import Counter
from typing import get_args

from measuring import HERE

from studyline.evidence.results import Claim, Verdict

_OPENING = """\
# Claims

Every claim of every benchmark, as `make generated` finds them in `benchmarks/results/`. A claim fixes its margin
beforehand. It is `supported` if its whole 95% interval lies beyond that margin, `not supported` if all of it falls
short, and otherwise `inconclusive`. Intervals are not corrected for the number of claims. These runs are far smaller
than most of the papers', so a null result here refutes none of them. The demos' claims are left out.
"""


def page() -> str:
    studies = {}
    for file in sorted((HERE / "results").glob("*.json")):
        stored = {name: part for name, part in json.loads(file.read_bytes()).items() if isinstance(part, dict)}
        found = {name: part["claims"] for name, part in stored.items() if name != "demo" and "claims" in part}
        if found:
            studies[file.stem] = {name: list(map(Claim.model_validate, claims)) for name, claims in found.items()}
    lines = [_OPENING, *_header("Study", *(verdict.capitalize() for verdict in get_args(Verdict)))]
    for study, parts in studies.items():
        counts = Counter(claim.verdict for claims in parts.values() for claim in claims)
        lines.append(_row(f"[`{study}`](#{study})", *(str(counts[verdict]) for verdict in get_args(Verdict))))
    for study, parts in studies.items():
        lines += ["", f"## {study}", "", f"[Its page]({study}.md#measured-figures) has the method."]
        for name, claims in parts.items():
            lines += ["", f"From `python benchmarks/{study}.py {name}`:", ""]
            lines += _header("Claim", "Control", "Data", "Found", "Must be", "Verdict")
            lines += [
                _row(each.claim, each.control, each.data, _found(each), each.margin, each.verdict) for each in claims
            ]
    return "\n".join(lines) + "\n"


def _found(claim: Claim) -> str:
    value, low, high = (
        f"{each:g}".replace("-", "−") if each is not None else "" for each in (claim.value, claim.low, claim.high)
    )
    return f"{value} ({low} to {high})" if low else value


def _header(*names: str) -> list[str]:
    return [_row(*names), "|---" * len(names) + "|"]


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


if __name__ == "__main__":
    print(page(), end="")
