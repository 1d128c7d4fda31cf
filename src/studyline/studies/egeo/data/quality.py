"""The rules that queries must pass."""

from typing import get_args

import polars as pl

from studyline.evidence.rules import Rule, Suite
from studyline.studies.egeo.data.listings import Part, Query

_FEWEST_TESTED = 5


def suites(queries: list[Query]) -> list[Suite]:
    rows = [(each.id, " ".join(each.text.lower().split()), each.part) for each in queries]
    frame = pl.DataFrame(rows, dict.fromkeys(("id", "text", "part"), pl.String), orient="row")
    own = frame.select(ids=pl.len().over("id"), parts=pl.col("part").n_unique().over("text"))
    counts = pl.DataFrame({part: [frame.filter(part=part).height] for part in get_args(Part)})
    more = "Give more queries, and three listings of ours at least, since no two parts may rewrite the same."
    enough = [Rule(part, f"a {part} query", more, low=1) for part in get_args(Part)]
    enough.append(
        Rule("test", f"{_FEWEST_TESTED} test queries, for an interval", more, low=_FEWEST_TESTED, blocking=False)
    )
    apart = [
        Rule("ids", "an id of its own for each", "Rename or remove those that repeat one.", high=1),
        Rule("parts", "no query in two parts", "Remove the repeats.", high=1),
    ]
    return [Suite("The queries", counts, enough), Suite("The queries", own, apart)]
