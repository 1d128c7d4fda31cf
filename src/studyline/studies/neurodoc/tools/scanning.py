"""What `studyline neurodoc scan` says of a file or a folder."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from studyline.errors import counted, listing
from studyline.sources.eeg.scan import Scan


def overview(found: Scan) -> dict[str, Any]:
    """Totals over the recordings, and then each of them. The rate is null unless they share one."""
    recordings, events, said = found.recordings, Counter[str](), defaultdict[str, list[str]](list)
    channels: dict[tuple[str, str], dict[str, Any]] = {}
    for each in recordings:
        events.update(each.events)
        for channel in (channel for channel in each.channels if (channel.name, channel.label) not in channels):
            channels[channel.name, channel.label] = channel.model_dump()
        for text in each.problems + each.warnings:
            said[text].append(each.name)
    rates, durations = {each.sampling_rate for each in recordings}, [each.duration_s or 0 for each in recordings]
    warnings = [text if len(recordings) == 1 else f"{listing(names, 3)}: {text}" for text, names in said.items()]
    warnings += [f"These hold the same signal: {listing(group, 10)}." for group in found.repeated]
    if len(known := sorted(filter(None, rates))) > 1:
        warnings.append(f"The sampling rates differ: {listing([f'{rate:g}' for rate in known])} Hz.")
    return {
        "sampling_rate": next(iter(rates)) if len(rates) == 1 else None,
        "duration_s": None if None in rates else sum(durations),
        "channels": [c.model_dump() for c in recordings[0].channels] if len(recordings) == 1 else [*channels.values()],
        "events": dict(sorted(events.items())),
        "warnings": warnings,
    } | found.model_dump()


def overview_lines(shown: dict[str, Any]) -> Iterator[str]:
    rate, seconds, count = shown["sampling_rate"], shown["duration_s"], len(shown["recordings"])
    size = [counted(count, "recording"), seconds and f"{seconds:,.1f} s", rate and f"{rate:g} Hz"]
    yield ", ".join(filter(None, size))
    for kind in dict.fromkeys(channel["type"] for channel in shown["channels"]):
        labels = [
            channel["label"] + " (no position)" * (kind == "eeg" and not channel["position"])
            for channel in shown["channels"]
            if channel["type"] == kind
        ]
        yield f"{kind}: {listing(list(dict.fromkeys(labels)), 70)}"
    yield "events: " + (listing([f"{label} ({count:,})" for label, count in shown["events"].items()], 40) or "none")
    yield from (f"warning: {warning}" for warning in shown["warnings"])
