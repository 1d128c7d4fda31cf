"""A workspace's own Python. Its `studies/` is the package of that name, for one workspace at a time in a process."""

import sys
from importlib import invalidate_caches
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec, spec_from_file_location
from pathlib import Path

from studyline.errors import InputError

PACKAGE = "studies"
sources_when_imported: dict[Path, bytes] = {}
_entered: list[Path] = []


def enter(root: Path) -> None:
    """Let `studies` mean the folder under this root, whatever else on the path has that name."""
    folder, loaded = root / PACKAGE, sys.modules.get(PACKAGE)
    homes = [Path(each).resolve() for each in getattr(loaded, "__path__", [])]
    if homes == [folder.resolve()] and _entered[-1:] == [root]:
        return
    if loaded and not any(home.parent in _entered or (home.parent / "pipelines").is_dir() for home in homes):
        raise InputError(f"another module called `{PACKAGE}` is in use here, which hides {folder}. Rename that one.")
    if homes != [folder.resolve()]:
        forget()
    sys.path[:] = [each for each in sys.path if each not in map(str, _entered)]
    sys.path.append(str(root))  # for the worker processes that a step may start
    _entered.append(root)
    if PACKAGE not in sys.modules:
        _import_package(folder)


def forget() -> None:
    """The next import reads the files as they are now."""
    local = {name for name in list(sys.modules) if "." not in name and (name == PACKAGE or is_local(name))}
    for name in [name for name in sys.modules if name.partition(".")[0] in local]:
        del sys.modules[name]
    for file in [file for file in sources_when_imported if _entered and file.is_relative_to(_entered[-1])]:
        if file.relative_to(_entered[-1]).parts[0].removesuffix(".py") in local:
            del sources_when_imported[file]
    invalidate_caches()


def is_local(package: str) -> bool:
    """Whether a top-level module comes from the workspace's root. Its folder `mlflow/` does not make MLflow do so."""
    if not _entered:
        return False
    places = [place for place in (_entered[-1] / package, _entered[-1] / f"{package}.py") if place.exists()]
    if not (places and package != "__main__" and (spec := find_spec(package))):
        return False
    found = spec.submodule_search_locations or [spec.origin or ""]
    return not {Path(each).resolve() for each in found}.isdisjoint(place.resolve() for place in places)


def _import_package(folder: Path) -> None:
    start = folder / "__init__.py"
    spec = (spec_from_file_location(PACKAGE, start) if start.is_file() else None) or ModuleSpec(PACKAGE, None)
    spec.submodule_search_locations = [str(folder)]
    package = module_from_spec(spec)
    sys.modules[PACKAGE] = package
    try:
        if start.is_file() and spec.loader:
            spec.loader.exec_module(package)
    except BaseException:
        del sys.modules[PACKAGE]
        raise
