"""What Studyline's commands share with a study's own, which run as `studyline <study> ...`."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from studyline.errors import InputError

if TYPE_CHECKING:
    from studyline.review.history import History

PipelineName = Annotated[str, typer.Argument(metavar="PIPELINE", help="A pipeline's name, or the path of its file.")]
ReadOptions = Annotated[
    list[str] | None,
    typer.Option("--read", metavar="KEY=VALUE", help="What the files do not say, such as encoding or decimal."),
]
ModelName = Annotated[str, typer.Argument(metavar="MODEL", help="A Hugging Face name, or a folder of weights.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


def study_app(summary: str | None = None) -> typer.Typer:
    return typer.Typer(help=summary, no_args_is_help=True, add_completion=False, rich_markup_mode=None)


def read_options(assignments: list[str] | None, flag: str = "--read") -> dict[str, Any]:
    """`rename.P=P7` adds to the mapping `rename`."""
    from studyline.yaml_files import parse_assignments

    options: dict[str, Any] = {}
    for key, value in parse_assignments(assignments or [], flag).items():
        section, dot, name = key.partition(".")
        if dot and not isinstance(options.setdefault(section, {}), dict):
            raise InputError(f"{flag} {key}: {section} was already given as a single value.")
        options[section] = options[section] | {name: value} if dot else value
    return options


def open_pipeline(context: typer.Context, name: str) -> "tuple[Any, History]":
    """The settings and the review history of one of the study's pipelines. The command line supplies the way."""
    settings, history = context.obj.open(name)
    return settings, history


def apply_model(
    context: typer.Context, name: str, data: Path, output: Path, read: list[str] | None, function: Callable[..., Any]
) -> None:
    """As `studyline predict`, with `function` in place of the study's own."""
    context.obj.apply(name, data, output, read or [], function)


@contextmanager
def json_object(wanted: bool, **empty: Any) -> Iterator[dict[str, Any]]:
    """The block fills the object in. It is printed, if wanted, also when the block fails."""
    shown = dict(empty)
    try:
        yield shown
    except BaseException as error:
        shown["errors"] = error.faults if isinstance(error, InputError) else [f"{type(error).__name__}: {error}"]
        raise
    finally:
        if wanted:
            print(json.dumps(shown))
