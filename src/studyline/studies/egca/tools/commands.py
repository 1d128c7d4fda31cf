"""`studyline egca ...`."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import InputError
from studyline.settings import parse
from studyline.studies.egca.settings import Design, Training
from studyline.tools import AsJson, json_object, study_app

app = study_app()
_A = typer.Option("--a", metavar="EXPR", help="The coefficient of f″: half the noise's variance.")
_B = typer.Option("--b", metavar="EXPR", help="The coefficient of f′: the drift.")
_End = Annotated[
    str | None, typer.Option(metavar="NUMBER", help="A reflecting end, such as 0 or pi/2. By default none.")
]
_QUANTILES = (0.025, 0.25, 0.5, 0.75, 0.975)


@app.callback()
def egca() -> None:
    """The spectral gap of a diffusion, and forward processes that are designed by it."""


@app.command()
def eigenvalue(
    a: Annotated[str, _A],
    b: Annotated[str, _B],
    lower: _End = None,
    upper: _End = None,
    tolerance: Annotated[float, typer.Option(help="The contraction whose horizon is given.")] = 0.01,
    time: Annotated[float | None, typer.Option(min=0, help="Also bound the distances at this time.")] = None,
    chi_square: Annotated[float, typer.Option(min=0, help="The start's χ² divergence, for --time.")] = 1,
    as_json: AsJson = False,
) -> None:
    """The gap of the generator a f″ + b f′, with its stationary law and convergence bounds."""
    with json_object(as_json, eigenvalue=None, low=None, high=None) as shown:
        from studyline.studies.egca.method.spectrum.generator import Generator

        if not math.isfinite(chi_square + (time or 0)):
            raise InputError("--time and --chi-square: expected finite numbers.")
        generator = Generator(a, b, _end(lower, "--lower", -math.inf), _end(upper, "--upper", math.inf))
        gap, law, horizon = generator.gap, generator.stationary, generator.gap.horizon(tolerance)
        quantiles = dict(zip(map(str, _QUANTILES), law.quantile(_QUANTILES).tolist(), strict=True))
        shown.update(asdict(gap), basic_estimate=generator.basic_estimate(), horizon=horizon)
        moments = {
            name: each if math.isfinite(each) else None
            for name, each in (("mean", law.mean), ("deviation", law.deviation))
        }
        shown["stationary"] = moments | {"quantiles": quantiles}
        if time is not None:
            shown["bounds"] = gap.bounds(time, chi_square)
        if not as_json:
            edge = ", at the edge of a continuous spectrum" * gap.continuous
            print(f"λ₁ = {gap.eigenvalue:.6g}, between {gap.low:.6g} and {gap.high:.6g}{edge}")
            print("The process is unique and ergodic.")
            print(f"Its stationary law has 95% of its mass from {quantiles['0.025']:.4g} to {quantiles['0.975']:.4g}.")
            print(f"By time {horizon:.4g}, at most {tolerance:g} of the start's distance from it is left.")
            for name, bound in shown.get("bounds", {}).items():
                print(f"At time {time:g}, {name} is at most {bound:.3g}.")


@app.command()
def design(
    family: Annotated[str, typer.Option(help="ou, cir, jacobi, reflected, quartic or custom.")] = Design().family,
    tolerance: Annotated[float, typer.Option(help="How much of the start may be left.")] = Design().tolerance,
    eigenvalue: Annotated[float, typer.Option(help="λ₁. DDPM's is 0.5.")] = Design().eigenvalue,
    mean: Annotated[float | None, typer.Option(help="Of the stationary law. Pixels lie from −1 to 1.")] = None,
    deviation: Annotated[float | None, typer.Option(help="Likewise.")] = None,
    a: Annotated[str | None, _A] = None,
    b: Annotated[str | None, _B] = None,
    lower: _End = None,
    upper: _End = None,
    scheduler: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Export `ou` for diffusers.")] = None,
    formulation: Annotated[str, typer.Option(help="What your network predicts: noise, clean or velocity.")] = "noise",
    as_json: AsJson = False,
) -> None:
    """From a family and a tolerance to coefficients and a horizon."""
    with json_object(as_json, a=None, b=None, horizon=None) as shown:
        from studyline.exports import replacing
        from studyline.studies.egca.method.design import designed
        from studyline.studies.egca.method.export import write_scheduler

        ends = {"lower": _end(lower, "--lower", -math.inf), "upper": _end(upper, "--upper", math.inf)}
        keys = {"family": family.lower(), "tolerance": tolerance, "eigenvalue": eigenvalue, "mean": mean}
        keys |= {"deviation": deviation, "a": a, "b": b} | {key: end for key, end in ends.items() if math.isfinite(end)}
        forward = designed(parse(Design, keys, "design"))
        predicted = parse(Training, {"formulation": formulation}, "design").formulation
        if scheduler:
            with replacing(scheduler / "scheduler_config.json") as unfinished:
                write_scheduler(unfinished.parent, forward, predicted)
        shown.update({key: each for key, each in asdict(forward).items() if key != "times"})
        shown.update(horizon=forward.horizon, steps=forward.steps)
        if not as_json:
            print(f"a = {forward.a}\nb = {forward.b}\nfrom {forward.ends[0]:g} to {forward.ends[1]:g}")
            print(f"λ₁ = {forward.eigenvalue:g}. The horizon is {forward.horizon:.4g}, or {forward.steps:,} steps.")
            if scheduler:
                print(f"Wrote {scheduler}")


def _end(written: str | None, flag: str, default: float) -> float:
    import numpy as np

    from studyline.studies.egca.method.spectrum.expressions import Expression

    if written is None:
        return default
    try:
        return float(written.replace("−", "-").replace("∞", "inf"))
    except ValueError:
        if math.isnan(end := float(Expression(written, flag)(np.array([math.nan]))[0])):
            raise InputError(f"{flag} {written}: expected a number.") from None
        return end
