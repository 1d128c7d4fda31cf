"""The setting `columns`: documented names, and what a release calls them."""

from collections.abc import Collection, Mapping

from studyline.errors import suggestion
from studyline.sources.adni_nacc import adni_layouts, nacc_layouts
from studyline.sources.adni_nacc.layout import Layout
from studyline.sources.names import fold_name

LAYOUTS = (*adni_layouts.LAYOUTS, *nacc_layouts.LAYOUTS)
DOCUMENTED = tuple(dict.fromkeys(name for layout in LAYOUTS for name in layout.columns))


def faults_in(renamed: Mapping[str, str]) -> list[str]:
    faults = []
    for key, release_name in renamed.items():
        table, name = _split(key)
        layouts = [layout for layout in LAYOUTS if not table or fold_name(layout.name) == fold_name(table)]
        known = {fold_name(column): column for layout in layouts for column in layout.columns}
        if not layouts:
            faults.append(f"'{table}' is not a table. {suggestion(table, (layout.name for layout in LAYOUTS))}")
        elif fold_name(name) in known:
            continue
        elif fold_name(release_name) in known:
            faults.append(
                f"'{key}: {release_name}' looks reversed. Put the documented name first: {release_name}: {name}"
            )
        else:
            faults.append(f"'{key}' is not a documented column that is read. {suggestion(name, known.values())}")
    return faults


def locate(layout: Layout, header: Collection[str], renamed: Mapping[str, str]) -> dict[str, str]:
    """The layout's columns that a file has, each with its name in that file.

    A mapping for this table overrules the documented name. One for all tables only stands in for it, so that
    `RID: ID` leaves alone the tables that have both.
    """
    in_file = {fold_name(name): name for name in header}
    documented = {fold_name(name): name for name in layout.columns}
    entries = [(*map(fold_name, _split(key)), fold_name(release_name)) for key, release_name in renamed.items()]
    claims = [
        *((name, release_name) for table, name, release_name in entries if table == fold_name(layout.name)),
        *((name, name) for name in documented),
        *((name, release_name) for table, name, release_name in entries if not table),
    ]
    found: dict[str, str] = {}
    for name, release_name in claims:
        if name in documented and documented[name] not in found and release_name in in_file:
            found[documented[name]] = in_file.pop(release_name)
    return found


def is_applied(key: str, release_name: str, found: Mapping[str, str]) -> bool:
    """Whether an entry of the map is among the columns that `locate` found."""
    pair = fold_name(_split(key)[1]), fold_name(release_name)
    return pair in {(fold_name(name), fold_name(in_file)) for name, in_file in found.items()}


def _split(key: str) -> tuple[str, str]:
    """The table, if any, and the column. A dot may also be R's spelling, as in DX.bl."""
    table, dot, name = key.partition(".")
    return (table, name) if dot and fold_name(key) not in map(fold_name, DOCUMENTED) else ("", key)
