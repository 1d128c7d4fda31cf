"""Checks of an executed task: its counts against the design, its split, and its labels against the signal."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import combinations, compress
from statistics import median

import numpy as np
import polars as pl

from studyline.errors import listing
from studyline.studies.neurodoc.data.cutting import UNLABELLED
from studyline.studies.neurodoc.data.language import value_key
from studyline.studies.neurodoc.data.splitting import is_recognisable, untrainable_folds
from studyline.studies.neurodoc.method.checks.spectra import likeness_to_the_rest, reversal_p_values
from studyline.studies.neurodoc.method.rulebook import Breach
from studyline.studies.neurodoc.method.survey import Outcome

_GROUPS = {"recording": ["recording"], "session": ["subject", "session"], "subject": ["subject"], "dataset": []}
_LEAST_RECORDINGS = 3
_SHARED_ORDER = 0.75  # a counterbalanced design gives no order so large a share


def dispatch(outcome: Outcome) -> Iterator[Breach]:
    found, names = set(outcome.windows["y"]), outcome.task.class_names
    lost = listing([f"{count:,} were {reason}" for reason, count in outcome.dropped.most_common()])
    if not outcome.trials:
        yield Breach("Its `where` selects no recording.")
    elif empty := [name for y, name in enumerate(names) if y not in found]:
        yield Breach(f"It gives no window of {listing(empty)}." + f" Of its windows, {lost}." * bool(lost))
    elif len(found) < 2:
        yield Breach(f"Its label takes {len(found)} values." + f" Of its windows, {lost}." * bool(lost))


def design(outcome: Outcome) -> Iterator[Breach]:
    stated = outcome.task.design
    if not (expected := stated.trials or stated.shares):
        return
    groups, wrong = _design_groups(outcome), []
    for name, counter in groups.items():
        counts = np.array([counter[y] for y in range(len(expected))])
        if (
            np.abs((counts / max(1, counts.sum()) if stated.shares else counts) - expected).max()
            > stated.tolerance + 1e-9
        ):
            wrong.append(f"{name} has {' / '.join(map(str, counts))}")
    if wrong:
        wanted = f"{' / '.join(map(str, expected))} per {stated.per}, give or take {stated.tolerance:g}"
        advice = " Those of another paradigm are left out by the task's `where`." * (not all(groups.values()))
        yield Breach(f"Its design is {wanted}, but {len(wrong):,} of {len(groups):,} differ.{advice}", wrong)


def collisions(outcome: Outcome) -> Iterator[Breach]:
    if found := outcome.collisions:
        yield Breach(f"{sum(found.values()):,} of its events coincide with another.", list(found))


def losses(outcome: Outcome, most: float) -> Iterator[Breach]:
    total = outcome.windows.height + outcome.dropped.total()
    for reason, count in outcome.dropped.items():
        if reason != UNLABELLED and count > most * total:
            yield Breach(f"{count:,} of its {total:,} windows are {reason}.")


def idle(outcome: Outcome) -> Iterator[Breach]:
    """A design for each recording has already said so."""
    if (unused := outcome.idle) and outcome.task.design.per != "recording":
        yield Breach(f"{len(unused):,} of {len(outcome.trials):,} recordings have none of its events.", unused)


def overreach(outcome: Outcome, most_s: float, most: float) -> Iterator[Breach]:
    """Responses to rapid stimuli overlap by design, so only a long reach counts."""
    far = [seconds for seconds in outcome.overreach_s if seconds > most_s]
    if len(far) > most * outcome.windows.height:
        yield Breach(f"{len(far):,} of its windows run about {median(far):.1f} s into a trial of another class.")


def values(outcome: Outcome) -> Iterator[Breach]:
    task = outcome.task
    listed = [(task.label.field, each.values) for each in task.classes if task.label.route == "info"]
    for fact, stated in [*listed, *task.where.items()]:
        if absent := [value for value in stated if value_key(value) not in outcome.values[fact]]:
            yield Breach(f"No recording's {fact} is {listing(absent)}.")


def labelled(outcome: Outcome) -> Iterator[Breach]:
    if count := outcome.dropped[UNLABELLED]:
        used = set(outcome.windows["recording"])
        unused = [origin["recording"] for origin, _ in outcome.trials if origin["recording"] not in used]
        yield Breach(f"{count:,} of its windows have no label, and are left out.", unused)


def split(outcome: Outcome) -> Iterator[Breach]:
    windows, stated = outcome.windows, outcome.task.split
    if stated.by in ("subject", "session") and (unknown := windows.filter(pl.col(stated.by) == "")).height:
        remedy = f"Capture {{{stated.by}}} in the kernel's `files`."
        yield Breach(f"Some recordings name no {stated.by}. {remedy}", unknown["recording"].unique().sort().to_list())
    elif (filled := windows["fold"].n_unique()) < stated.folds:
        yield Breach(f"Splitting by {stated.by} fills {filled} of its {stated.folds} folds.")
    elif count := untrainable_folds(windows, len(outcome.task.class_names)):
        yield Breach(f"{count} of its folds would hold out all of one class or value.")


def leakage(outcome: Outcome) -> Iterator[Breach]:
    """With a single recording of each class, no split could help. That is left to `confound`."""
    windows, task = outcome.windows, outcome.task
    for owner, unavoidable in (("subject", 1), ("recording", len(task.class_names) or 1)):
        if windows[owner].n_unique() > unavoidable and is_recognisable(windows, owner, task.label.route == "info"):
            yield Breach(f"The label belongs to the {owner}, yet the split puts a {owner} in both training and test.")
            return


def frequencies(outcome: Outcome, false_alarms: float) -> Iterator[Breach]:
    """Over the corpus, and in each subject and recording. `false_alarms` is shared among all those tests."""
    windows, stated = outcome.windows, {each.y: each.hz for each in outcome.task.classes if each.hz}
    if len(stated) < 2:
        return
    parts = {"": windows} | {f"subject {name}": part for (name,), part in windows.group_by("subject") if name}
    parts |= {str(name): part for (name,), part in windows.group_by("recording")}
    p_values, hertz = np.array([reversal_p_values(part, stated) for part in parts.values()]), list(stated.values())
    reverse = p_values < false_alarms / max(1, np.isfinite(p_values).sum())
    for first, second in np.argwhere(reverse.any(axis=0)):
        places = sorted(compress(parts, reverse[:, first, second]))
        extent = "Over the whole corpus" if "" in places else "In some recordings"
        found = f"{extent}, the classes said to be {hertz[first]:g} and {hertz[second]:g} Hz have each other's spectra."
        yield Breach(found, [] if "" in places else places)


def contrast(outcome: Outcome, usual: float, opposed: float) -> Iterator[Breach]:
    names, sessions = outcome.task.class_names, outcome.preview.by_session
    for first, second in combinations(range(len(names)), 2):
        both = {name: own for name, own in sessions.items() if first in own and second in own}
        likeness = likeness_to_the_rest({name: own[first].value - own[second].value for name, own in both.items()})
        if (odd := [name for name, r in likeness.items() if r < opposed]) and median(likeness.values()) > usual:
            found = f"the spectra of '{names[first]}' and '{names[second]}' differ the other way round"
            yield Breach(f"In {len(odd):,} of {len(likeness):,} sessions, {found}.", odd)


def equipment(outcome: Outcome, most: float) -> Iterator[Breach]:
    """By the balanced accuracy of guessing each recording's class from it: 0 is chance, and 1 is perfect."""
    labels = outcome.windows.group_by("recording").agg(pl.col("y").unique())
    if not (count := len(outcome.task.class_names)) or (labels["y"].list.len() > 1).any():
        return
    sizes = Counter(y for (y,) in labels["y"])
    for trait in outcome.equipment[labels["recording"][0]]:
        shares = defaultdict[object, defaultdict[float, float]](lambda: defaultdict(float))
        for recording, (y,) in labels.iter_rows():
            shares[outcome.equipment[recording][trait]][y] += 1 / sizes[y]
        guessed = (sum(max(each.values()) for each in shares.values()) - 1) / (count - 1)
        if guessed > most and len(shares) <= 2 * count:  # with a value for each recording, any labels could be guessed
            yield Breach(f"Its classes can be told apart by the {trait}.")


def confound(outcome: Outcome) -> Iterator[Breach]:
    """A trait of the person is the same throughout by nature, and a split by subject answers for it."""
    windows, task = outcome.windows, outcome.task
    constant = {
        key: (windows.group_by(key).agg(pl.col("y").n_unique())["y"] == 1).all() for key in ("recording", "subject")
    }
    if task.classes and constant["recording"] and (task.label.route == "event" or not constant["subject"]):
        both = ", and lies in both training and test" * (task.split.by == "time_block")
        yield Breach(f"Each recording holds a single class{both}.")


def order(outcome: Outcome) -> Iterator[Breach]:
    sequences = [tuple(trials) for _, trials in outcome.trials if len(set(trials)) > 1]
    if len(sequences) >= _LEAST_RECORDINGS and len(set(sequences)) == 1:
        yield Breach(f"The classes come in the same order in all {len(sequences):,} recordings.")


def recoded(outcome: Outcome) -> Iterator[Breach]:
    """Where most recordings share one order, another with the same pattern has the same trials under other codes."""
    orders = {origin["recording"]: tuple(trials) for origin, trials in outcome.trials if len(set(trials)) > 1}
    for usual, count in Counter(orders.values()).most_common(1):
        others = {name: own for name, own in orders.items() if own != usual and len(own) == len(usual)}
        odd = [name for name, own in others.items() if _pattern(own) == _pattern(usual)]
        if odd and count >= max(_LEAST_RECORDINGS, _SHARED_ORDER * len(orders)):
            found = f"{len(odd):,} more do too, but with classes exchanged"
            yield Breach(f"{count:,} recordings have their trials in one order. {found}.", odd)


def _pattern(trials: tuple[int, ...]) -> list[int]:
    first_seen = list(dict.fromkeys(trials))
    return [first_seen.index(y) for y in trials]


def _design_groups(outcome: Outcome) -> dict[str, Counter[int]]:
    groups = defaultdict[str, Counter[int]](Counter)
    for origin, trials in outcome.trials:
        groups["/".join(origin[key] for key in _GROUPS.get(outcome.task.design.per, ())) or "all"].update(trials)
    return groups
