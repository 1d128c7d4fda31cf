"""The settings for people to read, from their JSON Schema: the reference page, and the outline of a pipeline file."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from studyline.orchestration.schema import Schema, pipeline_schema
from studyline.settings import PipelineSettings

_OPENING = """\
# Settings

`studyline settings` generates this page from the code. A key with nothing after it takes its default, and an unknown
key is refused. Relative paths start at the workspace, and `${NAME}` in a path reads the environment.
"""
_COMMON = "every pipeline"
_BOUNDS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
_WORDS = {"integer": "whole number", "number": "number", "boolean": "true or false", "string": "text"}


def reference(studies: Mapping[str, type[PipelineSettings]]) -> str:
    """In Markdown: a table for each section. One that stands in several places is described in the first."""
    schema = pipeline_schema({_COMMON: PipelineSettings, **studies})
    page = _Page(schema["$defs"])
    common, *_ = roots = [page.resolve(each["then"]) for each in schema["allOf"]]
    for name, root in zip((_COMMON, *studies), roots, strict=True):
        own = {
            key: each
            for key, each in root["properties"].items()
            if root is common or common["properties"].get(key) != each
        }
        page.lines += ["", f"## {name[0].upper() + name[1:] if root is common else name}"]
        page.describe(root | {"properties": own}, name, "")
    return _OPENING + "\n".join(page.lines) + "\n"


def outline(study: str, kind: type[PipelineSettings], data: str | None) -> str:
    """The required keys to fill in, with `data` as the first path among them, and the others as comments."""
    schema = pipeline_schema({study: kind})
    page, unplaced = _Page(schema["$defs"]), [data] if data else []

    def lines(section: Schema, indent: str) -> Iterator[str]:
        for name, key in section["properties"].items():
            if not indent and name in PipelineSettings.model_fields:
                continue
            meaning = key.get("description") or page.takes(key)
            if name not in section.get("required", []):
                yield f"{indent}# {name}: {json.dumps(key.get('default', {}), ensure_ascii=False)}    # {meaning}"
            elif "properties" in (inner := page.resolve(key)):
                yield f"{indent}{name}:"
                yield from lines(inner, f"{indent}  ")
            else:
                value = (
                    json.dumps(unplaced.pop(), ensure_ascii=False) if unplaced and key.get("format") == "path" else ""
                )
                yield f"{indent}{name}: {value}    # {meaning}"

    body = list(lines(page.resolve(schema["allOf"][0]["then"]), ""))
    return "\n".join([f"study: {study}", *body, *(f"# Your data is in {path}" for path in unplaced), ""])


@dataclass
class _Page:
    definitions: dict[str, Schema]
    lines: list[str] = field(default_factory=list)
    _first_seen: dict[str, tuple[str, str]] = field(default_factory=dict)
    """The study and the key under which each section is described."""

    def resolve(self, key: Schema) -> Schema:
        return self.definitions[key["$ref"].rpartition("/")[2]] if "$ref" in key else key

    def describe(self, section: Schema, study: str, prefix: str) -> None:
        rows, below = [], []
        for name, key in section["properties"].items():
            notes, sections = [key.get("description", "")], list(self._sections(key, prefix + name))
            for place, named in sections:
                inner = self.resolve(named)
                kind = self._default_kind(inner) if len(sections) > 1 else ""
                first = self._first_seen.setdefault(named["$ref"], (study, f"`{place}`{kind}"))
                if first == (study, f"`{place}`{kind}") and (place, kind, inner) not in below:
                    below.append((place, kind, inner))
                else:
                    notes.append(
                        f"Its keys are those of {first[1]}"
                        + f" in [{first[0]}](#{first[0].replace(' ', '-')})" * (first[0] != study)
                        + "."
                    )
            if len(sections) == 1 and not notes[0]:
                notes[0] = _first_paragraph(self.resolve(sections[0][1]))
            default = "required" if name in section.get("required", []) else _default(key)
            cells = (f"`{prefix}{name}`", self.takes(key), default, " ".join(filter(None, notes)))
            rows.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
        self.lines += ["", "| Key | Takes | Default | Meaning |", "|---|---|---|---|", *rows]
        for place, kind, inner in below:
            self.lines += ["", f"### `{place}`{kind}"] + ["", _first_paragraph(inner)] * bool(
                kind and _first_paragraph(inner)
            )
            self.describe(inner, study, f"{place}.")

    def takes(self, key: Schema) -> str:
        key = self.resolve(key)
        if "anyOf" in key:
            ways = dict.fromkeys(self.takes(each) for each in key["anyOf"] if each.get("type") != "null")
            repeats = {f"list of {way}": "a list" for way in ways}
            return ", or ".join(repeats.get(way, way) for way in ways)
        if choices := key.get("enum") or ([key["const"]] if "const" in key else []):
            return ", ".join(f"`{choice}`" for choice in choices)
        match key.get("type"):
            case "object" if "properties" in key:
                return "keys"
            case ["object", "string"]:
                return "keys, or text"
            case "object":
                return f"names, each with {self.takes(_items_of(key))}"
            case "array" if "prefixItems" in key:
                return f"[{', '.join(map(self.takes, key['prefixItems']))}]"
            case "array":
                return f"list of {self.takes(key.get('items', {}))}"
            case None:
                return "anything"
            case kind:
                word = "path" if key.get("format") == "path" else _WORDS[kind[0] if isinstance(kind, list) else kind]
                return " ".join(
                    [word, " and ".join(f"{sign} {key[bound]:,}" for bound, sign in _BOUNDS.items() if bound in key)]
                ).strip()

    def _sections(self, key: Schema, place: str) -> Iterator[tuple[str, Schema]]:
        """The sections of keys that may stand at a place, or in its mapping or list."""
        if "$ref" in key and "properties" in self.resolve(key):
            yield place, key
            return
        key = self.resolve(key)
        for option in key.get("anyOf", []):
            yield from self._sections(option, place)
        if key.get("type") == "object":
            yield from self._sections(_items_of(key), f"{place}.NAME")
        if "items" in key:
            yield from self._sections(key["items"], f"{place}[]")

    def _default_kind(self, section: Schema) -> str:
        """What tells one of several possible sections from the others."""
        kind = section["properties"].get("kind", {})
        if value := kind.get("default") or kind.get("const"):
            return f", with `kind: {value}`"
        return f", with `{(section.get('required') or list(section['properties']))[0]}`"


def _items_of(mapping: Schema) -> Schema:
    items = next(iter(mapping.get("patternProperties", {}).values()), mapping.get("additionalProperties"))
    return items if isinstance(items, dict) else {}


def _first_paragraph(section: Schema) -> str:
    return " ".join(section.get("description", "").partition("\n\n")[0].split())


def _default(key: Schema) -> str:
    value = key.get("default")
    if value in (None, [], {}, ""):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}`"
