"""The code that a step reaches, hashed as syntax trees without importing it.

A reached module counts whole, with all that it imports. Two kinds count by definition instead, so that one
step's code or settings do not make another's output stale: the asset module, and modules called `settings`.
"""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_PLUMBING = ("studyline.cli.", "studyline.orchestration.")
_WHOLE = "*"


class CodeIndex:
    """Parses each module once. Make a new one to see edits."""

    def __init__(self) -> None:
        self._modules: dict[str, _Module | None] = {}
        self._digests: dict[ast.stmt, bytes] = {}
        self._imports: dict[ast.stmt, list[tuple[str, str]]] = {}

    def hashes(self, functions: Iterable[Callable[..., Any]]) -> dict[str, str]:
        """A hash for each module that the functions reach, over the statements reached in it."""
        pending = [(function.__module__, function.__name__) for function in functions]
        homes = {name for name, _ in pending}
        packages = {"studyline", *(name.partition(".")[0] for name in homes)}
        seen: set[tuple[str, str]] = set()
        reached: dict[str, set[ast.stmt]] = {}
        while pending:
            name, member = wanted = pending.pop()
            ours = name.partition(".")[0] in packages and not f"{name}.".startswith(_PLUMBING)
            if wanted in seen or not ours or not (module := self._module(name)):
                continue
            seen.add(wanted)
            if member != _WHOLE and (origin := module.origin_of(member)):
                pending.append(origin)
                continue
            if member != _WHOLE and module.is_package and member not in module.bindings:
                pending.append((f"{name}.{member}", _WHOLE))
                continue
            by_definition = member != _WHOLE and (name in homes or name.endswith(".settings"))
            statements = module.needed_by(member) if by_definition else module.statements
            for statement in set(statements) - reached.setdefault(name, set()):
                reached[name].add(statement)
                if statement not in self._imports:
                    self._imports[statement] = [origin for _, origin in module.imports_in(statement)]
                pending += self._imports[statement]
                if by_definition:
                    pending += [(name, used) for used in _free_names(statement) if used in module.bindings]
        return {name: self._hash(name, reached[name]) for name in sorted(reached)}

    def _module(self, name: str) -> "_Module | None":
        if name not in self._modules:
            self._modules[name] = _Module.parse(name)
        return self._modules[name]

    def _hash(self, name: str, reached: set[ast.stmt]) -> str:
        module = self._modules[name]
        assert module
        for statement in reached - self._digests.keys():
            resources = b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in module.resources_in(statement))
            self._digests[statement] = sha256(repr(_shape(statement)).encode() + resources).digest()
        return sha256(b"".join(self._digests[each] for each in module.statements if each in reached)).hexdigest()


@dataclass(frozen=True)
class _Module:
    name: str
    file: Path
    statements: list[ast.stmt]
    bindings: dict[str, list[ast.stmt]]
    """The top-level statements that give each name its value."""

    @classmethod
    def parse(cls, name: str) -> "_Module | None":
        spec = find_spec(name)
        if not (spec and spec.origin and spec.origin.endswith(".py")):
            return None
        file = Path(spec.origin)
        # A package that loads its names lazily lists them in a stub.
        sources = [file, *(stub for stub in [file.with_suffix(".pyi")] if stub.is_file())]
        statements = [
            each for source in sources for each in ast.parse(source.read_bytes(), source).body if not _is_prose(each)
        ]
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

    def needed_by(self, member: str) -> list[ast.stmt]:
        """A name's definitions, and the statements that run for their effect alone."""
        return self.bindings.get(member, []) + [each for each in self.statements if not _bound_names(each)]

    def imports_in(self, statement: ast.stmt) -> Iterator[tuple[str, tuple[str, str]]]:
        """Each name that a statement imports, with its module and member."""
        package = self.name if self.is_package else self.name.rpartition(".")[0]
        for node in ast.walk(statement):
            if isinstance(node, ast.Import):
                yield from ((alias.asname or alias.name, (alias.name, _WHOLE)) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), package)
                yield from ((alias.asname or alias.name, (source, alias.name)) for alias in node.names)

    def resources_in(self, statement: ast.stmt) -> list[Path]:
        """Files beside the module, such as templates, that a statement names."""
        texts = (
            node.value for node in ast.walk(statement) if isinstance(node, ast.Constant) and isinstance(node.value, str)
        )
        files = (self.file.with_name(text) for text in texts if re.fullmatch(r"[\w.-]{1,80}\.\w+", text))
        return [file for file in files if file.suffix not in (".py", ".pyi") and file.is_file()]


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


def _free_names(statement: ast.stmt) -> set[str]:
    """The names that a statement reads. A parameter called `model` is not the asset of that name."""
    read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
    if isinstance(statement, ast.FunctionDef):
        read -= {node.arg for node in ast.walk(statement.args) if isinstance(node, ast.arg)}
        read -= {name for inner in statement.body for name in _bound_names(inner)}
    return read


def _is_prose(node: object) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)


def _shape(node: object) -> object:
    """A tree without positions or docstrings. Empty fields are left out, since each Python adds some."""
    if isinstance(node, list):
        return [_shape(item) for item in node if not _is_prose(item)]
    if isinstance(node, ast.AST):
        return type(node).__name__, [
            (name, _shape(value)) for name, value in ast.iter_fields(node) if value not in (None, [])
        ]
    return node
