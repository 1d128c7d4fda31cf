"""The commands, pipeline keys, assets and API, one fact to a line. Run it to add the new ones to public_surface.txt."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import typer

from studyline.cli.main import app
from studyline.orchestration.catalogue import find_study, shipped_names

RECORD = Path(__file__).with_suffix(".txt")


def commands(command, path):
    yield f"command {path}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"command {path}, argument {place}" for place, _ in enumerate(arguments, 1))
    yield from (f"command {path} {flag}" for each in command.params if each not in arguments for flag in each.opts)
    required = sorted(
        each.opts[0] if each not in arguments else "an argument" for each in command.params if each.required
    )
    yield f"command {path} requires {', '.join(required) or 'nothing'}"
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def keys(schema, path, definitions, within=()):
    if reference := schema.get("$ref"):
        if reference not in within:
            yield from keys(definitions[reference.rpartition("/")[2]], path, definitions, (*within, reference))
        return
    yield from (f"key {path} = {value}" for value in schema.get("enum", [schema["const"]] if "const" in schema else []))
    for name, inner in schema.get("properties", {}).items():
        yield f"key {path}.{name}"
        yield from keys(inner, f"{path}.{name}", definitions, within)
    for inner in (*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("items")):
        if isinstance(inner, dict):
            yield from keys(inner, path, definitions, within)
    if isinstance(inner := schema.get("additionalProperties"), dict):
        yield from keys(inner, f"{path}.*", definitions, within)


def parameters(function, path):
    yield f"api {path}"
    try:
        found = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):  # a property, or an exception
        return
    for place, each in enumerate(found):
        yield f"api {path}({each.name})" + f" at {place}" * (each.kind <= each.POSITIONAL_OR_KEYWORD)
    required = [each.name for each in found if each.default is each.empty and "VAR" not in each.kind.name]
    yield f"api {path} requires {', '.join(required) or 'nothing'}"


def api(module, *pages):
    """Of a class, only the constructor and the members that its pages name. The rest may change."""
    text = "".join((RECORD.parents[1] / "docs" / f"{page}.md").read_text(encoding="utf-8") for page in pages)
    for name in module.__all__:
        value, path = getattr(module, name), f"{module.__name__}.{name}"
        is_called = inspect.isfunction(value) or (inspect.isclass(value) and f"{name}(" in text)
        yield from parameters(value, path) if is_called else [f"api {path}"]
        for member in vars(value) if inspect.isclass(value) else ():
            if (
                re.search(rf"[.`]{member}\b", text)
                and not member.startswith(("_", "model_"))
                and hasattr(value, member)
            ):
                yield from parameters(getattr(value, member), f"{path}.{member}")


def surface():
    found = {
        *commands(typer.main.get_group(app), "studyline"),
        *api(import_module("studyline"), "api", "own_study", "tutorial"),
    }
    for name in shipped_names():
        study = find_study(name).study
        schema = study.settings.model_json_schema()
        found |= {*keys(schema, name, schema.get("$defs", {})), *api(import_module(f"studyline.studies.{name}"), name)}
        found |= {f"asset {name}.{asset.name}" for asset in study.assets}
        if study.tools:
            found |= {*commands(typer.main.get_group(study.tools()), f"studyline {name}")}
    return found


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines())


if __name__ == "__main__":
    RECORD.write_text("".join(f"{line}\n" for line in sorted(surface() | recorded())), encoding="utf-8")
