"""Checks of what the executed kernel gives, by itself and against the document."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from itertools import combinations
from math import isfinite
from statistics import median

from studyline.errors import counted, listing
from studyline.studies.neurodoc.data.kernel import subject_key
from studyline.studies.neurodoc.data.language import NAMES_A_GROUP, value_key
from studyline.studies.neurodoc.method.checks.facts import exceptions, respelt
from studyline.studies.neurodoc.method.rulebook import Breach
from studyline.studies.neurodoc.method.survey import Survey


def executes(survey: Survey) -> Iterator[Breach]:
    if not survey.corpus.files:
        yield Breach(f"It selects none of the {len(survey.corpus.found):,} recording files that were found.")


def kernel_id(survey: Survey) -> Iterator[Breach]:
    python, own = survey.corpus.python, survey.entry.kernel.id
    if python and own != python.KERNEL_ID:
        yield Breach(f"kernel.py calls itself '{python.KERNEL_ID}', and kernel.yaml '{own}'.")


def coverage(survey: Survey) -> Iterator[Breach]:
    if unmatched := survey.corpus.unmatched:
        yield Breach(f"The kernel does not know {counted(len(unmatched), 'file')}.", unmatched)


def exclusions(survey: Survey) -> Iterator[Breach]:
    for pattern in sorted(survey.corpus.unused_exclusions):
        nearest = get_close_matches(pattern, survey.corpus.found, n=1)
        yield Breach("A pattern under `exclude` matches no recording.", [pattern, *(f"nearest: {n}" for n in nearest)])


def files_readable(survey: Survey) -> Iterator[Breach]:
    if causes := [f"{name}: {cause}" for name, cause in survey.corpus.unreadable.items()]:
        yield Breach(f"{counted(len(causes), 'file')} cannot be read.", causes)


def usable(survey: Survey) -> Iterator[Breach]:
    yield from _grouped((each.name, problem) for each in survey.recordings for problem in each.problems)


def quality(survey: Survey) -> Iterator[Breach]:
    yield from _grouped((each.name, warning) for each in survey.recordings for warning in each.warnings)


def passes_through(survey: Survey) -> Iterator[Breach]:
    if altered := sorted({name for each in survey.derived for name in each.altered}):
        yield Breach(f"The kernel alters {counted(len(altered), 'part')}.", altered)


def derivations(survey: Survey) -> Iterator[Breach]:
    if absent := [each.name for each in survey.entry.kernel.events if each.name not in survey.tables["events"]]:
        yield Breach(f"No recording gives {listing(absent)}.")


def header(survey: Survey) -> Iterator[Breach]:
    def shown(value: object) -> str:
        return listing([f"{each:g}" for each in value]) if isinstance(value, tuple) else str(value)

    written = survey.entry.document.header
    for field, found in survey.header.items():
        if field in written.model_fields_set and getattr(written, field) != found:
            yield Breach(
                f"`{field}` is {shown(getattr(written, field))} in the header, but {shown(found)} in the data."
            )


def table(survey: Survey, name: str) -> Iterator[Breach]:
    written, found, differences = getattr(survey.entry.document.scan, name), survey.tables[name], []
    for key in found | written:
        if key not in found or key not in written:
            differences.append(f"'{key}' is only in the {'data' if key in found else 'document'}")
            continue
        differences += [
            f"the {field} of '{key}' is {value}, not {getattr(written[key], field)}"
            for field, value in found[key].items()
            if getattr(written[key], field) != value
        ]
    if differences:
        yield Breach(f"The {name} table differs from the data in {counted(len(differences), 'place')}.", differences)


def common_channels(survey: Survey) -> Iterator[Breach]:
    if survey.recordings and not survey.channels:
        yield Breach("No EEG channel is in every recording.")


def repeats(survey: Survey) -> Iterator[Breach]:
    if groups := [" = ".join(group) for group in survey.repeated]:
        yield Breach(f"The corpus holds {counted(len(groups), 'signal')} more than once.", groups)


def layouts(survey: Survey) -> Iterator[Breach]:
    recordings = survey.recordings
    traits: dict[str, list[object]] = {
        "sampling rate": [each.sampling_rate for each in recordings],
        "set of channels": [frozenset(c.label for c in each.channels if c.type == "eeg") for each in recordings],
    }
    for trait, values in traits.items():
        for usual, _ in Counter(values).most_common(1):
            if odd := [each.name for each, value in zip(recordings, values, strict=True) if value != usual]:
                yield Breach(f"The {trait} is unusual in {counted(len(odd), 'recording')}.", odd)


def wiring(survey: Survey, typical: float, least: float) -> Iterator[Breach]:
    """A recording is odd at half the corpus's agreement, provided that is `typical` of a head."""
    known = {name: value for name, value in survey.agreement.items() if isfinite(value)}
    usual = median(known.values()) if known else typical
    limit = usual / 2 if usual >= typical else least if usual < least else -1
    if odd := [name for name, value in known.items() if value < limit]:
        yield Breach(
            f"In {counted(len(odd), 'recording')}, neighbouring channels are hardly more alike than others.", odd
        )


def subjects(survey: Survey) -> Iterator[Breach]:
    unnamed = [each.name for each in survey.recordings if not each.facts.get("subject")]
    if unnamed and len(survey.recordings) > 1:
        yield Breach(f"No subject is named for {counted(len(unnamed), 'recording')}.", unnamed)


def roster(survey: Survey) -> Iterator[Breach]:
    if survey.entry.kernel.participants and (absent := sorted(survey.subjects - survey.corpus.roster.facts.keys())):
        yield Breach(f"The participants table lacks {counted(len(absent), 'subject')}.", absent)


def roster_agrees(survey: Survey) -> Iterator[Breach]:
    if twice := survey.corpus.roster.contradictory:
        yield Breach(f"The participants table has differing rows for {counted(len(twice), 'subject')}.", twice)
    pairs = zip(survey.recordings, survey.derived, strict=True)
    if odd := [f"{each.name}: {fact}" for each, derived in pairs for fact in sorted(derived.disputed)]:
        yield Breach(f"The participants table contradicts the files' names in {counted(len(odd), 'place')}.", odd)


def groups(survey: Survey, most: float) -> Iterator[Breach]:
    for first, second in combinations(filter(NAMES_A_GROUP.search, survey.tables["info"]), 2):
        both = (each for each in survey.recordings if first in each.facts and second in each.facts)
        pairs = {each.name: (value_key(each.facts[first]), value_key(each.facts[second])) for each in both}
        if odd := exceptions(pairs, most):
            yield Breach(f"`{first}` and `{second}` go together, except in {counted(len(odd), 'recording')}.", odd)


def spellings(survey: Survey, most_values: int) -> Iterator[Breach]:
    for fact in (fact for fact in survey.tables["info"] if fact != "subject"):
        values = {value_key(each.facts.get(fact, "")) for each in survey.recordings}
        if len(values) <= most_values and (pairs := respelt(values)):
            yield Breach(f"`{fact}` seems to spell one value in two ways.", [" = ".join(pair) for pair in pairs])


def plausible(survey: Survey, fact: str, low: float, high: float) -> Iterator[Breach]:
    values = {subject_key(each.facts.get("subject", each.name)): each.facts.get(fact, "") for each in survey.recordings}
    numbers = {subject: float(value) for subject, value in values.items() if re.fullmatch(r"-?\d+\.?\d*", value)}
    if odd := [subject for subject, number in numbers.items() if not low <= number <= high]:
        yield Breach(f"`{fact}` is outside {low:g} to {high:g} for {counted(len(odd), 'subject')}.", odd)


def _grouped(said: Iterable[tuple[str, str]]) -> Iterator[Breach]:
    """One breach for all the recordings of which the same is said, apart from its numbers."""
    groups = defaultdict[str, list[tuple[str, str]]](list)
    for name, text in said:
        groups[re.sub(r"\d[\d.,e+-]*", "", text)].append((name, text))
    for group in groups.values():
        names, alike = [name for name, _ in group], len({text for _, text in group}) == 1
        yield Breach(f"In {counted(len(names), 'recording')}{'' if alike else ', for example'}: {group[0][1]}", names)
