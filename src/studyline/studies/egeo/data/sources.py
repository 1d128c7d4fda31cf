"""A pipeline's queries, from any of its sources."""

from pathlib import Path
from tempfile import TemporaryDirectory

from studyline.errors import InputError
from studyline.hashing import files_under
from studyline.studies.egeo.data import egeo_files, esci
from studyline.studies.egeo.data.catalogue import read_catalogue
from studyline.studies.egeo.data.listings import Query
from studyline.studies.egeo.data.simulation import write_catalogue
from studyline.studies.egeo.data.splitting import split_queries
from studyline.studies.egeo.settings import Files, Kind, Simulated, Split


def ingest(source: Files | Simulated, split: Split, restricted: bool) -> tuple[list[Query], list[str]]:
    """The queries that are used, and notes on the others."""
    if isinstance(source, Simulated):
        with TemporaryDirectory() as folder:
            write_catalogue(Path(folder), source.simulated)
            return ingest(Files(path=Path(folder)), split, restricted)
    if source.kind == "egeo":
        return split_queries(egeo_files.read_egeo(source.path, _by_name(source.path)), split)
    if source.kind == "esci":
        return split_queries(esci.read_esci(source, _by_name(source.path), split, restricted), split)
    if (kind := kind_of(source.path)) != "catalogue":
        raise InputError(f"{source.path.name}: these are a benchmark's files. Add `kind: {kind}` to the source.")
    return split_queries(read_catalogue(source, split.listings, restricted), split)


def kind_of(path: Path) -> Kind:
    if egeo_files.TEST_FILE in (names := _by_name(path)):
        return "egeo"
    return (
        "esci"
        if any(name.removesuffix(".gz").endswith((esci.TITLES, esci.EXAMPLES)) for name in names)
        else "catalogue"
    )


def described(source: Files | Simulated) -> str:
    """As a claim names its data."""
    return "simulated" if isinstance(source, Simulated) else source.path.name


def _by_name(path: Path) -> dict[str, Path]:
    return {file.name.lower(): file for file in (files_under(path).values() if path.is_dir() else [path])}
