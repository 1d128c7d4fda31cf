"""`studyline eenas ...`."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from studyline.errors import InputError, counted
from studyline.settings import Compute, parse
from studyline.studies.eenas.settings import Search
from studyline.tools import AsJson, json_object, study_app

app = study_app()
_MOST_THREADS = 8


@app.callback()
def eenas() -> None:
    """Architectures within an energy budget."""


@app.command()
def search(
    gpu: Annotated[str, typer.Option(metavar="NAME", help="Such as A100, or 'RTX 4090'.")],
    budget_mj: Annotated[float, typer.Option(metavar="N", help="Millijoules for one image.")],
    space: Annotated[str, typer.Option(help="mobile, for ImageNet, or nas201, for CIFAR-10.")] = "mobile",
    evaluations: Annotated[int, typer.Option(help="Architectures to build and score.")] = Search.model_fields[
        "evaluations"
    ].default,
    score: Annotated[str, typer.Option(help="log_ranks, or the paper's log_z.")] = Search.model_fields["score"].default,
    weights: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A pipeline's `model`, in place of the one that ships.")
    ] = None,
    calibration: Annotated[Path | None, typer.Option(metavar="FILE", help="A few measurements from that GPU.")] = None,
    specs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Specifications of GPUs that are not built in.")
    ] = None,
    table: Annotated[str | None, typer.Option(metavar="NAME", help="Which of the model's tables to go by.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1)] = 0,
    device: Annotated[str, typer.Option(help="Where the proxies are computed: cpu or cuda.")] = "cpu",
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write the front, as .csv or .parquet.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """The Pareto front of predicted energy and training-free score, within a budget."""
    with json_object(as_json, front=[]) as shown:
        from studyline.exports import refuse_other_format, refuse_overwriting, replacing, write_table

        if output:
            refuse_other_format(output)
            refuse_overwriting(output, filter(None, [calibration, specs]))
        compute = parse(Compute, {"device": device, "threads": min(_MOST_THREADS, os.cpu_count() or 1)}, "search")
        options: dict[str, Any] = {"space": space.lower(), "evaluations": evaluations, "score": score, "table": table}

        from studyline.studies.eenas.tools import searching

        front = searching.search(
            gpu, budget_mj, weights=weights, seed=seed, compute=compute, calibration=calibration, specs=specs, **options
        )
        shown.update(budget_mj=budget_mj, front=front.to_dicts())
        if output:
            with replacing(output) as unfinished:
                write_table(front, unfinished)
        if not as_json:
            print("\n".join(_lines(shown["front"])))


def _lines(front: list[dict[str, Any]]) -> list[str]:
    if not front:
        return ["No architecture that fits could be scored. Raise the budget."]
    lines = [
        f"On {front[0]['gpu']} ({front[0]['mode']}), best first:",
        f"{'score':>7} {'mJ':>7} {'at most':>8}  {'energy':<11} architecture",
    ]
    for row in front:
        mark = "*" if row["outside"] else " "
        lines.append(
            f"{row['score']:7.2f} {row['energy_mj']:7.2f} {row['high_mj']:8.2f}  "
            f"{row['status'] + mark:<11} {row['architecture']}"
        )
    if reasons := sorted({reason for row in front if row["outside"] for reason in row["outside"].split("; ")}):
        lines.append(f"* Outside what the predictor has seen, so its interval may not hold: {'; '.join(reasons)}.")
    return [
        *lines,
        "Check a pick with `studyline eenas measure NAME`, and build it with studyline.studies.eenas.build(NAME).",
    ]


@app.command()
def measure(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARCHITECTURE]...", help="A pick's name, a cell, timm:NAME or package.module:function."
        ),
    ] = None,
    output: Annotated[Path, typer.Option(metavar="FILE", help="A new .csv or .parquet file.")] = Path("energy.csv"),
    sample: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="Also so many mobile networks. Without names, 10.")
    ] = None,
    input_size: Annotated[int, typer.Option(min=1, help="For networks whose names do not give it.")] = 224,
    batch_size: Annotated[int, typer.Option(min=1, help="It is halved until it fits.")] = 256,
    seconds: Annotated[
        float, typer.Option(min=1, max=3600, help="For each. NVML's counter is too coarse for less than 1.")
    ] = 3,
) -> None:
    """Record real energy for each image through NVML, for calibration or for a pipeline."""
    import numpy as np
    import polars as pl

    from studyline.exports import refuse_other_format, replacing, write_table
    from studyline.progress import say
    from studyline.studies.eenas.data.architectures import Mobile
    from studyline.studies.eenas.tools import measuring

    refuse_other_format(output)
    if output.exists():
        raise InputError(f"--output {output}: it exists, and measurements are dear. Choose another name.")
    rng, rows = np.random.default_rng(0), []
    sampled = [str(Mobile.random(rng)) for _ in range((0 if names else 10) if sample is None else sample)]
    if not (wanted := [*(names or []), *sampled]):
        raise InputError("There is nothing to measure. Name an architecture, or raise --sample.")
    for row in measuring.measure(wanted, input_size, batch_size, seconds):
        rows.append(row)
        say(f"{row['energy_mj']:9.3f} mJ at {row['watts']:4.0f} W  {row['architecture']}")
        with replacing(output) as unfinished:  # after each, so that a fault loses none
            write_table(pl.DataFrame(rows, infer_schema_length=None), unfinished)
    print(f"Wrote {counted(len(rows), 'row')} to {output}")
