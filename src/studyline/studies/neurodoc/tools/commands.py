"""`studyline neurodoc ...`. Each command imports its work when called, so that `--help` is immediate."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from studyline.errors import InputError, suggestion
from studyline.settings import parse
from studyline.studies.neurodoc.settings import Dataset, NeurodocSettings, shipped_entry
from studyline.tools import AsJson, PipelineName, ReadOptions, json_object, open_pipeline, read_options, study_app

if TYPE_CHECKING:
    from studyline.studies.neurodoc.data.entry import Entry

app = study_app("From EEG recordings to entries that run, are reviewed and can be released.")
Data = Annotated[Path, typer.Argument(metavar="PATH", help="A recording, or a folder of them.")]
Datasets = Annotated[list[str] | None, typer.Argument(metavar="[DATASET]...", help="By default, all.")]
NewFolder = Annotated[Path, typer.Option("--output", metavar="FOLDER", help="A new folder.")]


@app.command()
def scan(
    data: Data,
    read: ReadOptions = None,
    skip_bad: Annotated[bool, typer.Option("--skip-bad", help="Only warn of files that cannot be read.")] = False,
    as_json: AsJson = False,
) -> None:
    """Say what recordings hold, and which of them repeat a signal."""
    from studyline.sources.eeg.scan import scan as scan_files
    from studyline.sources.eeg.settings import Reading
    from studyline.studies.neurodoc.tools.scanning import overview, overview_lines

    with json_object(as_json) as shown:
        reading = parse(Reading, read_options(read), "--read")
        found = scan_files(_absolute(data), reading, progress=True)
        shown |= overview(found)
        causes = [f"{name}: {cause}" for name, cause in found.unreadable.items()]
        shown["warnings"] += [f"Skipped {cause}" for cause in causes] * skip_bad
        if found.recordings and not as_json:
            print(*overview_lines(shown), sep="\n")
        if causes and not (skip_bad and found.recordings):
            raise InputError(*causes, *["Mend each file, or leave it out with --skip-bad."] * bool(found.recordings))


@app.command()
def draft(
    data: Data,
    output: NewFolder,
    read: ReadOptions = None,
    skip_bad: Annotated[
        bool, typer.Option("--skip-bad", help="Exclude unreadable files and repeated signals.")
    ] = False,
) -> None:
    """Write a first entry from a scan, to add to a pipeline's datasets."""
    from studyline.studies.neurodoc.method.drafting.first_entry import announcement
    from studyline.studies.neurodoc.method.drafting.first_entry import draft as draft_entry

    _refuse_taken(output)
    entry = draft_entry(_absolute(data), read_options(read), skip_bad=skip_bad)
    entry.write(output)
    print(announcement(entry, output))
    print(f"Under a pipeline's datasets, add: {entry.kernel.id}: {{path: {data}, entry: {output}}}")


@app.command()
def copy(name: Annotated[str, typer.Argument(metavar="NAME")], output: NewFolder) -> None:
    """Copy an entry that ships with Studyline, to edit it."""
    from studyline.studies.neurodoc.data.entry import Entry

    _refuse_taken(output)
    try:
        Entry.read(shipped_entry(name.removeprefix("shipped:"))).write(output)
    except ValueError as error:
        raise InputError(str(error)) from None
    print(f"Wrote {output}. Name it as the data set's `entry`.")


@app.command()
def check(context: typer.Context, pipeline: PipelineName, datasets: Datasets = None, as_json: AsJson = False) -> None:
    """Hold entries against their rulebook, executing each kernel on its recordings."""
    from studyline.studies.neurodoc.data.simulation import recordings_of
    from studyline.studies.neurodoc.method.auditing import audit

    with json_object(as_json, entries={}) as shown:
        (settings, history), faults = open_pipeline(context, pipeline), []
        for name, dataset in _chosen(settings, datasets).items():
            try:
                found = audit(dataset.entry, recordings_of(dataset))
            except InputError as error:
                faults += [f"{name}: {fault}" for fault in error.faults]
                continue
            state, findings = history.standing(name, found.hashes).state, found.findings
            shown["entries"][name] = {"state": state, "hashes": found.hashes, "findings": [dict(f) for f in findings]}
            faults += [f"{name}: it breaks {', '.join(dict.fromkeys(e.rule for e in found.errors))}."] * bool(
                found.errors
            )
            if not as_json:
                lines = (f"  {each.severity} {each.rule}: {each.described()}" for each in findings)
                print(f"{name}: {state}" + ", no findings" * (not findings), *lines, sep="\n", flush=True)
        if faults:
            raise InputError(*faults)


@app.command()
def amend(context: typer.Context, pipeline: PipelineName, datasets: Datasets = None) -> None:
    """Rewrite what documents take from the scan, once a kernel or the data has changed.

    A document without tasks also gets new proposals.
    """
    from studyline.studies.neurodoc.method.drafting.first_entry import redrafted

    _edit(context, pipeline, datasets, "amend", redrafted)


@app.command()
def upgrade(context: typer.Context, pipeline: PipelineName, datasets: Datasets = None) -> None:
    """Bring documents up to the latest rulebook."""
    from studyline.studies.neurodoc.method.editing import upgraded

    _edit(context, pipeline, datasets, "upgrade", lambda entry, _: upgraded(entry))


@app.command()
def trust(
    context: typer.Context, pipeline: PipelineName, dataset: Annotated[str, typer.Argument(metavar="DATASET")]
) -> None:
    """Let this version of an entry's kernel.py run as you. Read it first."""
    from studyline.studies.neurodoc.data import python_kernel
    from studyline.studies.neurodoc.data.entry import Entry

    folder = _chosen(open_pipeline(context, pipeline)[0], [dataset])[dataset].entry
    if (source := Entry.read(folder).python) is None:
        raise InputError(f"{dataset}: its entry has no kernel.py, so it needs no trust.")
    python_kernel.trust(source)
    print(f"Trusted {os.path.relpath(folder / 'kernel.py')}, until it changes.")


@app.command()
def release(context: typer.Context, pipeline: PipelineName, output: NewFolder, datasets: Datasets = None) -> None:
    """Write completed entries to a folder, with their reviews and a manifest."""
    from studyline.studies.neurodoc.tools.release import release as write_release

    settings, history = open_pipeline(context, pipeline)
    write_release(chosen := _chosen(settings, datasets), history, output, restricted=settings.restricted)
    print(f"Released {', '.join(chosen)} in {output}.")


def _edit(
    context: typer.Context, pipeline: str, names: list[str] | None, action: str, edit: "Callable[[Entry, Path], Entry]"
) -> None:
    from studyline.studies.neurodoc.data.entry import Entry
    from studyline.studies.neurodoc.data.simulation import recordings_of
    from studyline.studies.neurodoc.method.auditing import hashes_of
    from studyline.studies.neurodoc.method.editing import changed_lines

    (settings, history), faults = open_pipeline(context, pipeline), []
    for name, dataset in _chosen(settings, names).items():
        try:
            before, data = Entry.read(dataset.entry), recordings_of(dataset)
            if changes := changed_lines(before, after := edit(before, data)):
                history.check_writable()
                after.write(dataset.editable_entry())
                history.note(name, action, "" if settings.restricted else changes, hashes_of(after, data))
            print(f"{name}:\n{changes}" if changes else f"{name}: nothing to {action}.", flush=True)
        except InputError as error:
            faults += [f"{name}: {fault}" for fault in error.faults]
    if faults:
        raise InputError(*faults)


def _chosen(settings: NeurodocSettings, names: list[str] | None) -> dict[str, Dataset]:
    if unknown := [name for name in names or () if name not in settings.datasets]:
        raise InputError(*(f"There is no data set '{n}' here. {suggestion(n, settings.datasets)}" for n in unknown))
    return {name: settings.datasets[name] for name in names or settings.datasets}


def _refuse_taken(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: it exists. Name a new folder, so that no one's work is lost.")


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))
