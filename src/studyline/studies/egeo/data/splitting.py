"""Each query's kind, part and targets. None of them depends on the seed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from typing import get_args

from studyline.errors import InputError, suggestion
from studyline.evidence.splits import shuffled
from studyline.sources.texts.words import content_stems
from studyline.studies.egeo.data.listings import Part, Query
from studyline.studies.egeo.settings import Split


def split_queries(queries: Sequence[Query], split: Split) -> tuple[list[Query], list[str]]:
    """With notes on what was left out. A listing is a target in one part only, and the test part has first choice."""
    usable = list(filter(_can_be_ranked, (_prepared(each, split) for each in queries)))
    unseen = {name.lower() for name in split.unseen_kinds}
    kinds = {kind for query in usable for each in query.listings for kind in (query.kind, each.kind) if kind}
    if absent := sorted(unseen - kinds):
        raise InputError(f"split.unseen_kinds: nothing is of the kind '{absent[0]}'. {suggestion(absent[0], kinds)}")
    order = {name: place for place, name in enumerate(shuffled([each.text.lower() for each in usable], 0))}
    usable = [replace(each, part="test") if _main_kind(each) in unseen else each for each in usable]
    usable = _with_parts(sorted(usable, key=lambda each: order[each.text.lower()]), split)
    ours = {each.text: each.kind for query in usable for each in query.listings if each.is_ours}
    reserved: dict[str, Part] = {text: "test" for text, kind in ours.items() if kind in unseen}
    kept, spent = _with_targets(usable, reserved, split)
    if spent > len(usable) / 4:  # a seller has few listings, and the test part took them
        dealt = zip(shuffled(list(ours.keys() - reserved.keys()), 0), cycle(reversed(get_args(Part))))
        kept, spent = _with_targets(usable, reserved | dict(dealt), split)
    counts = {
        "have fewer than two listings, or none that is ours": len(queries) - len(usable),
        "have no listing that another part does not rewrite": spent,
    }
    return kept, [f"{count:,} of the queries {why}, and were left out." for why, count in counts.items() if count]


def _with_targets(queries: list[Query], owners: dict[str, Part], split: Split) -> tuple[list[Query], int]:
    """With the count of those that are left without any. `owners` reserves listings for a part."""
    kept, spent = list[Query](), 0
    for part in reversed(get_args(Part)):
        taken = {text for text, owner in owners.items() if owner != part}
        own = [replace(each, targets=_targets(each, taken, split.targets)) for each in queries if each.part == part]
        spent += sum(not each.targets for each in own)
        kept += (own := [each for each in own if each.targets][: split.most])
        owners = owners | {each.listings[slot].text: part for each in own for slot in each.targets}
    return kept, spent


def _prepared(query: Query, split: Split) -> Query:
    """E-GEO's queries, which name their targets, stay whole. Others keep one of our listings at least."""
    listings = query.listings if query.targets else tuple(dict.fromkeys(query.listings))
    if not query.targets and len(listings) > split.listings:
        first = next((each for each in listings if each.is_ours), listings[0])
        listings = (
            listings[: split.listings]
            if first in listings[: split.listings]
            else (*listings[: split.listings - 1], first)
        )
    stems = set(content_stems(query.text))
    marked = (
        kind
        for kind, marks in sorted(split.kinds.items())
        if any(stems.issuperset(content_stems(mark) or [""]) for mark in marks)
    )
    return replace(query, listings=listings, kind=next(marked, query.kind).lower())


def _main_kind(query: Query) -> str:
    return query.kind or Counter(each.kind for each in query.listings if each.is_ours).most_common(1)[0][0]


def _can_be_ranked(query: Query) -> bool:
    return len(query.listings) > 1 and any(each.is_ours for each in query.listings)


def _with_parts(queries: list[Query], split: Split) -> list[Query]:
    """Files that mark only training and test queries leave the validation ones to be drawn."""
    wanted = round(split.test * len(queries)) - sum(each.part == "test" for each in queries)
    tested = [place for place, each in enumerate(queries) if each.part is None][: max(wanted, 0)]
    has_validation = any(each.part == "validation" for each in queries)
    undecided = (None, "not test") if has_validation else (None, "not test", "training")
    parts: dict[int, Part] = dict.fromkeys(tested, "test")
    rest = [place for place, each in enumerate(queries) if each.part in undecided and place not in parts]
    parts |= {
        place: "validation" if rank < round(split.validation * len(rest)) else "training"
        for rank, place in enumerate(rest)
    }
    return [replace(each, part=parts.get(place, each.part)) for place, each in enumerate(queries)]


def _targets(query: Query, taken: set[str], most: int) -> tuple[int, ...]:
    """Any slot may be drawn, the last too."""
    free = [slot for slot, each in enumerate(query.listings) if each.is_ours and each.text and each.text not in taken]
    if query.targets:
        return tuple(slot for slot in query.targets if slot in free)
    drawn = shuffled([f"{query.text.lower()}:{slot}" for slot in free], 0)[:most]
    return tuple(sorted(int(each.rpartition(":")[2]) for each in drawn))
