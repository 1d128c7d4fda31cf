"""From a pipeline's sets, in files or generated, to cases."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from studyline.errors import InputError, listing
from studyline.sources.columns import read_columns
from studyline.sources.routing.files import Folder, is_line_set, read_instance, read_lines
from studyline.sources.routing.instance import Instance, Walk
from studyline.sources.routing.tsplib import UnsupportedError
from studyline.studies.edisco.data.cases import Case, Sets
from studyline.studies.edisco.data.generation import generate
from studyline.studies.edisco.settings import InstanceSet


def ingest(section: str, sets: Mapping[str, InstanceSet], restricted: bool, warnings: list[str]) -> Sets:
    found, faults = {}, []
    for name, source in sets.items():
        key = f"{section}.{name}"
        try:
            if source.generate:
                found[name] = [Case(each) for each in generate(source.generate, key)]
            else:
                found[name] = _read(key, source, restricted, warnings)
        except InputError as error:
            faults += [f"{key}: {fault}" for fault in error.faults]
    if faults:
        raise InputError(*faults)
    return found


def _read(key: str, source: InstanceSet, restricted: bool, warnings: list[str]) -> list[Case]:
    """The smallest first. In a restricted set, they are numbered in place of their names."""
    optima, cases, faults, skipped = _optima(source), [], list[str](), list[str]()
    least, most = source.size or (1, float("inf"))
    for instance, walk in _solved(source, faults, skipped):
        if source.problem in (None, instance.problem) and least <= instance.size <= most:
            feasible = walk is not None and not instance.fault_of(walk)
            reference = instance.cost(walk) if walk is not None and feasible else None
            reference = optima.get(instance.name.casefold(), reference)
            cases.append(Case(instance, walk, reference, None if reference is None else "given"))
    if faults := faults + skipped * (not cases):
        hidden = "Some files cannot be read. To see why, give each to `studyline edisco solve`."
        raise InputError(*([hidden] if restricted else faults))
    if not cases:
        raise InputError("no instance has that `problem` and `size`.")
    if len({case.instance.problem for case in cases}) > 1:
        raise InputError("it holds TSPs and CVRPs. Make two sets, with `problem: tsp` and `problem: cvrp`.")
    if optima and (unknown := sum(case.reference is None for case in cases)):
        warnings.append(f"{key}: `optima` lacks {unknown} of the files' names, so PyVRP gives their references.")
    if skipped:
        names = "" if restricted else f": {listing([each.partition(':')[0] for each in skipped])}"
        warnings.append(f"{key}: {len(skipped)} without geometry, or with further constraints, left out{names}.")
    cases.sort(key=lambda case: case.instance.size)
    if restricted:
        return [
            case._replace(instance=replace(case.instance, name=f"number {at} by size"))
            for at, case in enumerate(cases, 1)
        ]
    return cases


def _solved(source: InstanceSet, faults: list[str], skipped: list[str]) -> Iterator[tuple[Instance, Walk | None]]:
    assert source.path
    if is_line_set(source.path, source):
        yield from read_lines(source.path, source)
        return
    folder = Folder(source.path)
    for file in folder.instances:
        try:
            if file != source.optima:
                yield (instance := read_instance(file, source)), folder.solution(file, instance, source)
        except UnsupportedError as error:
            skipped += error.faults
        except InputError as error:
            faults += error.faults


def _optima(source: InstanceSet) -> dict[str, float]:
    if not source.optima:
        return {}
    rows = read_columns(source.optima, source, identifiers=["name"], numbers=["optimum"]).drop_nulls()
    return {
        re.sub(r"\.(tsp|vrp)$", "", name.casefold()): optimum
        for name, optimum in rows.select("name", "optimum").iter_rows()
    }
