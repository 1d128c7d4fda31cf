"""The code that a step reaches, hashed as syntax trees without importing it.

A reached module counts whole, with all that it imports. Two kinds count by definition instead, so that one
step's code or settings do not make another's output stale: the asset module, and those in or called `settings`.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from importlib import import_module
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any, NamedTuple

from studyline.errors import UnavailableError, listing
from studyline.hashing import hash_text
from studyline.orchestration.workspace_code import is_local, sources_when_imported

_PLUMBING = ("studyline.cli.", "studyline.orchestration.")
_WHOLE = "*"
_FILE_NAME = re.compile(r"[\w.-]{1,80}\.\w+")
CODE_FOLDERS = [Path(import_module(package).__path__[0]) for package in ("studyline", "studyline.assets")]
sources_when_imported |= {
    file: file.read_bytes() for folder in CODE_FOLDERS for file in folder.rglob("*.py") if file.is_file()
}


def refuse_edited(modules: Iterable[str]) -> None:
    """A process keeps the modules that it has imported, so its results would get the hash of code that it never ran."""

    def outline(source: bytes, file: Path) -> list[bytes]:
        return [_outline(statement).digest for statement in _statements(source, file)]

    files = {name: Path(spec.origin) for name in modules if (spec := find_spec(name)) and spec.origin}
    then = {name: sources_when_imported[file] for name, file in files.items() if file in sources_when_imported}
    if edited := [
        name for name in then if outline(then[name], files[name]) != outline(files[name].read_bytes(), files[name])
    ]:
        raise UnavailableError(f"The code of {listing(edited)} was edited during this run. Run it again to go on.")


class CodeIndex:
    """Parses each module once. Make a new one to see edits."""

    def __init__(self) -> None:
        self._modules: dict[str, _Module | None] = {}

    def hashes(self, functions: Iterable[Callable[..., Any]]) -> dict[str, str]:
        """A hash for each module that the functions reach, over the statements reached in it."""
        reached = self._reach([(function.__module__, function.__name__) for function in functions], {"studyline"})
        return {name: self._hash(name, reached[name]) for name in sorted(reached)}

    def own_hash(self, name: str, member: str | None = None) -> str:
        """One hash of what a lab's module, or a function in it, reaches of the lab's own code."""
        reached = self._reach([(name, member or _WHOLE)], set())
        return hash_text(" ".join(self._hash(each, reached[each]) for each in sorted(reached)))

    def own_files(self, name: str) -> list[Path]:
        """All that it takes to run a module of a lab's, apart from Studyline and other libraries. Ask a new index."""
        names: set[str] = set()
        unread = {name}
        while unread:
            self._reach([(each, _WHOLE) for each in unread], set())
            names |= unread
            # A module that merely passes a name on must be there too, and a module's packages run before it.
            unread = {*self._modules, *(each.rpartition(".")[0] for each in names)} - names - {""}
        modules = list(filter(None, map(self._module, names)))
        named = [file for module in modules for each in module.statements for file in module.resources_in(each)]
        stubs = [stub for module in modules if (stub := module.file.with_suffix(".pyi")).is_file()]
        return sorted({*(module.file for module in modules if module.file.is_file()), *named, *stubs})

    def _reach(self, pending: list[tuple[str, str]], followed: set[str]) -> dict[str, set[ast.stmt]]:
        """From modules' members, through their own packages, the workspace's and those that are `followed`."""
        homes = {name for name, _ in pending}
        packages = {*followed, *(name.partition(".")[0] for name in homes)}
        seen: set[tuple[str, str]] = set()
        reached: dict[str, set[ast.stmt]] = {}
        while pending:
            name, member = wanted = pending.pop()
            package = name.partition(".")[0]
            ours = (package in packages or is_local(package)) and not f"{name}.".startswith(_PLUMBING)
            if wanted in seen or not ours or not (module := self._module(name)):
                continue
            seen.add(wanted)
            if member != _WHOLE and (origin := module.origin_of(member)):
                pending.append(origin)
                continue
            if member != _WHOLE and module.is_package and member not in module.bindings:
                starred = [(source, member) for source in module.starred()]
                pending += [(f"{name}.{member}", _WHOLE)] if self._module(f"{name}.{member}") else starred
                continue
            by_definition = member != _WHOLE and (name in homes or ".settings." in f"{name}.")
            statements = module.needed_by(member) if by_definition else module.statements
            for statement in set(statements) - reached.setdefault(name, set()):
                reached[name].add(statement)
                pending += [origin for _, origin in module.imports_in(statement)]
                if by_definition:
                    pending += [(name, used) for used in _free_names(statement) if used in module.bindings]
        return reached

    def _module(self, name: str) -> "_Module | None":
        if name not in self._modules:
            self._modules[name] = _Module.parse(name)
        return self._modules[name]

    def _hash(self, name: str, reached: set[ast.stmt]) -> str:
        module = self._modules[name]
        assert module
        digest = sha256()
        for statement in (each for each in module.statements if each in reached):
            digest.update(_outline(statement).digest)
            for file in module.resources_in(statement):
                digest.update(file.read_bytes().replace(b"\r\n", b"\n"))
        return digest.hexdigest()


@dataclass(frozen=True)
class _Module:
    name: str
    file: Path
    statements: list[ast.stmt]
    bindings: dict[str, list[ast.stmt]]
    """The top-level statements that give each name its value."""

    @classmethod
    def parse(cls, name: str) -> "_Module | None":
        try:
            spec = find_spec(name)
        except ModuleNotFoundError:  # the import fails by itself, if it is ever run
            return None
        if spec and spec.origin is None and spec.submodule_search_locations:  # a folder without an __init__.py
            return cls(name, Path(next(iter(spec.submodule_search_locations)), "__init__.py"), [], {})
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return None
        file = Path(spec.origin)
        # A package that loads its names lazily lists them in a stub.
        sources = [file, *(stub for stub in [file.with_suffix(".pyi")] if stub.is_file())]
        statements = [each for source in sources for each in _statements(source.read_bytes(), source)]
        bindings: dict[str, list[ast.stmt]] = {}
        for statement in statements:
            for bound in _bound_names(statement):
                bindings.setdefault(bound, []).append(statement)
        return cls(name, file, statements, bindings)

    @property
    def is_package(self) -> bool:
        return self.file.stem == "__init__"

    def origin_of(self, member: str) -> tuple[str, str] | None:
        """Where a name comes from, if this module merely imports it."""
        match self.bindings.get(member):
            case [ast.ImportFrom() as statement]:
                origin = dict(self.imports_in(statement))[member]
                return None if origin[0] == self.name else origin
        return None

    def starred(self) -> list[str]:
        """The modules from which it has `import *`."""
        imports = (each for statement in self.bindings.get(_WHOLE, []) for each in self.imports_in(statement))
        return [source for name, (source, _) in imports if name == _WHOLE]

    def needed_by(self, member: str) -> list[ast.stmt]:
        """A name's definitions, and the statements that may change any name."""
        return self.bindings.get(member, []) + [each for each in self.statements if _has_effects(each)]

    def imports_in(self, statement: ast.stmt) -> Iterator[tuple[str, tuple[str, str]]]:
        """Each name that a statement imports, with its module and member."""
        package = self.name if self.is_package else self.name.rpartition(".")[0]
        for node in _outline(statement).imports:
            if isinstance(node, ast.Import):
                yield from ((alias.asname or alias.name, (alias.name, _WHOLE)) for alias in node.names)
            else:
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((alias.asname or alias.name, (source, alias.name)) for alias in node.names)

    def resources_in(self, statement: ast.stmt) -> list[Path]:
        """Files beside the module, such as templates, that a statement names."""
        files = map(self.file.with_name, _outline(statement).file_names)
        return [file for file in files if file.suffix not in (".py", ".pyi") and file.is_file()]


def _has_effects(statement: ast.stmt) -> bool:
    match statement:
        case ast.If(test=ast.Name(id="TYPE_CHECKING"), orelse=[]):
            return False
        case ast.If() | ast.For() | ast.While() | ast.With() | ast.Try() | ast.Match():
            return True
    return _bound_names(statement) <= {_WHOLE}


@cache
def _bound_names(statement: ast.AST) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.alias(name=name, asname=alias):
            return {alias or name.partition(".")[0]}
        case ast.Name(id=name, ctx=ast.Store()):
            return {name}
        case ast.comprehension():
            return set()
    return {name for child in ast.iter_child_nodes(statement) for name in _bound_names(child)}


@cache
def _free_names(statement: ast.stmt) -> set[str]:
    """The names that a statement reads. A parameter called `model` is not the asset of that name."""
    read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    if isinstance(statement, ast.FunctionDef):
        read -= {node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)}
        read -= {name for inner in statement.body for name in _bound_names(inner)}
    return read


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


class _Outline(NamedTuple):
    digest: bytes
    imports: list[ast.Import | ast.ImportFrom]
    file_names: list[str]


@cache
def _statements(source: bytes, file: Path) -> list[ast.stmt]:
    return [each for each in ast.parse(source, file).body if not _is_prose(each)]


@cache
def _outline(statement: ast.stmt) -> _Outline:
    """In one pass, since every command waits for it.

    The digest leaves out positions, docstrings and empty fields, of which each Python adds some.
    """
    words: list[str] = []
    imports: list[ast.Import | ast.ImportFrom] = []
    file_names: list[str] = []

    def visit(node: object) -> None:
        if isinstance(node, ast.AST):
            if isinstance(node, ast.Import | ast.ImportFrom):
                imports.append(node)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str) and _FILE_NAME.fullmatch(node.value):
                file_names.append(node.value)
            words.append(type(node).__name__)
            for name in node._fields:
                if (value := getattr(node, name, None)) is not None and value != []:
                    words.append(name)
                    visit(value)
            words.append(")")
        elif isinstance(node, list):
            for item in node:
                if not _is_prose(item):
                    visit(item)
        else:
            words.append(repr(node))

    visit(statement)
    return _Outline(sha256(" ".join(words).encode()).digest(), imports, file_names)
