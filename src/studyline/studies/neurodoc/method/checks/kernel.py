"""Checks of the kernel that need no data."""

import ast
from collections.abc import Iterator

from studyline.errors import InputError, listing
from studyline.studies.neurodoc.data import python_kernel
from studyline.studies.neurodoc.data.entry import KERNEL_PYTHON, Entry
from studyline.studies.neurodoc.method.checks.fields import unlocatable
from studyline.studies.neurodoc.method.rulebook import Breach


def readable(entry: Entry) -> Iterator[Breach]:
    try:
        _ = entry.kernel, ast.parse(entry.python or b"")
    except InputError as error:
        yield from (Breach("kernel.yaml has a fault.", [fault]) for fault in error.faults)
    except SyntaxError as error:
        yield Breach(f"{KERNEL_PYTHON}, line {error.lineno}: {error.msg}.")


def recorded_hash(entry: Entry) -> Iterator[Breach]:
    if entry.document.scan.kernel_sha256 != entry.kernel_hash:
        yield Breach("`kernel_sha256` is not the kernel's hash.")


def evidence(entry: Entry, needing: list[str]) -> Iterator[Breach]:
    kernel = entry.kernel
    asserted = [f"read.{key}" for key in needing if getattr(kernel.read, key)] + ["constants"] * bool(kernel.constants)
    if asserted and not kernel.evidence:
        yield Breach(f"The kernel sets {listing(asserted)}, and cites nothing.")
    yield from unlocatable(kernel.evidence)


def exclusions(entry: Entry) -> Iterator[Breach]:
    if bare := [pattern for pattern, reason in entry.kernel.exclude.items() if not reason.strip()]:
        yield Breach("The kernel excludes files without saying why.", bare)


def effects(entry: Entry, modules: list[str], calls: list[str]) -> Iterator[Breach]:
    """It catches honest mistakes. Only trust guards against a dishonest kernel."""
    for node in ast.walk(ast.parse(entry.python or b"")):
        match node:
            case ast.alias(name=name) | ast.ImportFrom(module=str(name)) if name.partition(".")[0] in modules:
                yield Breach(f"{KERNEL_PYTHON}, line {node.lineno}: it imports {name}.")
            case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in calls or _writes(name, node):
                yield Breach(f"{KERNEL_PYTHON}, line {node.lineno}: it calls {name}.")


def alone(entry: Entry) -> Iterator[Breach]:
    if entry.python is not None and entry.strays:
        yield Breach("The entry's folder holds other files.", entry.strays)


def trusted(entry: Entry) -> Iterator[Breach]:
    if entry.python is not None and not python_kernel.is_trusted(entry.python):
        yield Breach(f"You have not trusted this version of {KERNEL_PYTHON}, so it was not run.")


def _writes(name: str, call: ast.Call) -> bool:
    given = [each.value for each in (*call.args, *(k.value for k in call.keywords)) if isinstance(each, ast.Constant)]
    return name == "open" and any(set(str(mode)) <= set("rwaxbt+") and set(str(mode)) & set("wax+") for mode in given)
