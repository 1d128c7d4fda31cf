"""Finding a backbone: built in, registered by an installed package, or in a file of the user's."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from traceback import extract_tb
from typing import Any

from pydantic import ValidationError

from studyline.errors import InputError, suggestion
from studyline.studies.neurodoc.data.python_kernel import module_from
from studyline.studies.neurodoc.data.windows import Layout
from studyline.studies.neurodoc.evaluation.backbones.contract import UnsuitableError
from studyline.studies.neurodoc.settings import BACKBONE_GROUP, Backbone


def build(backbone: Backbone, layout: Layout) -> Any:
    """A new one, with its weights. A builder with a parameter `weights` gets their path, and loads them itself."""
    builder = _builder(backbone)
    parameters = inspect.signature(builder).parameters
    loads_itself = backbone.weights and "weights" in parameters
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if unknown := [name for name in backbone.options if name not in parameters and not takes_any]:
        raise InputError(f"options.{unknown[0]}: Unknown key. {suggestion(unknown[0], list(parameters)[1:])}")
    try:
        built = builder(layout, **backbone.options, **({"weights": backbone.weights} if loads_itself else {}))
    except ValidationError as error:
        raise InputError(*(f"options.{fault['loc'][0]}: {fault['msg']}." for fault in error.errors())) from None
    if not (is_network(built) or hasattr(built, "transform")):
        raise InputError("code: expected `build` to return a torch module, or an object with `transform(windows)`.")
    if backbone.weights and not loads_itself:
        if not is_network(built):
            raise InputError("weights: this backbone is not a network, so it takes none.")
        from studyline.learning.weights import load_pretrained

        load_pretrained(built, backbone.weights)
    return built


@contextmanager
def blamed_on(backbone: Backbone) -> Iterator[None]:
    """A failure with a user's own code becomes a message, with their last line that ran."""
    try:
        yield
    except Exception as error:
        if not backbone.code or isinstance(error, InputError | UnsuitableError | MemoryError):
            raise
        lines = [frame.lineno for frame in extract_tb(error.__traceback__) if frame.filename == str(backbone.code)]
        place = backbone.code.name + (f", line {lines[-1]}" if lines else "")
        raise InputError(f"code: {place} failed, with {type(error).__name__}: {error}") from None


def is_network(built: object) -> bool:
    """Without importing torch, which the others do not need."""
    return hasattr(built, "state_dict")


def _builder(backbone: Backbone) -> Callable[..., Any]:
    builder: Callable[..., Any] | None
    if backbone.code:
        if not (builder := getattr(module_from(backbone.code.read_bytes(), str(backbone.code)), "build", None)):
            raise InputError(f"code: expected {backbone.code.name} to define `build(layout, **options)`.")
    elif backbone.kind in ("band_power", "cca"):
        from studyline.studies.neurodoc.evaluation.backbones.spectral import BandPower, SinusoidCorrelation

        builder = BandPower if backbone.kind == "band_power" else SinusoidCorrelation
    elif backbone.kind == "tangent_space":
        from studyline.studies.neurodoc.evaluation.backbones.tangent import Tangent

        builder = Tangent
    elif backbone.kind in ("eegnet", "transformer"):
        from studyline.studies.neurodoc.evaluation.backbones.networks import EEGNet, Transformer

        builder = EEGNet if backbone.kind == "eegnet" else Transformer
    else:
        builder = entry_points(group=BACKBONE_GROUP)[str(backbone.kind)].load()
    assert builder
    return builder
