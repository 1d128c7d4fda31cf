"""`studyline ecg_reasoning ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.ecg.settings import RecordFormat
from studyline.studies.ecg_reasoning.settings import DIAGNOSES
from studyline.tools import AsJson, ReadOptions, json_object, read_options, study_app

app = study_app()


@app.callback()
def ecg_reasoning() -> None:
    """Step-by-step reasoning on ECGs. This is not a medical device."""


@app.command()
def explain(
    record: Annotated[Path, typer.Argument(metavar="RECORD", help="A 12-lead WFDB record, with or without .hea.")],
    diagnosis: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="By default, each whose criteria are met.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An .html file, with each criterion on the trace.")
    ] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="An ecg_delineation pipeline's model folder.")
    ] = None,
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Explain diagnoses as chains of criteria, measured on a record's first ten seconds."""
    with json_object(as_json) as shown:
        if output and output.suffix.lower() != ".html":
            raise InputError(f"--output {output}: expected a name that ends in .html.")
        from studyline.exports import replacing
        from studyline.sources.ecg.records import open_record, opening
        from studyline.studies.ecg_delineation import Delineator
        from studyline.studies.ecg_reasoning.method import explaining

        names = [explaining.diagnosis_named(name) for name in diagnosis or DIAGNOSES]
        ecg = opening(open_record(record, parse(RecordFormat, read_options(read), "--read")))
        reading = explaining.read_whole(ecg, Delineator.load(weights))
        chains = [explaining.chain_of(reading, name) for name in names]
        featured = [chain for chain in chains if diagnosis or chain.present]
        shown["diagnoses"] = {
            chain.diagnosis: {
                "present": chain.present,
                "steps": list(map(str, chain.links)),
                "caution": chain.caution or None,
            }
            for chain in chains
        }
        if output:
            from studyline.studies.ecg_reasoning.report.explanation import write_explanation

            with replacing(output) as unfinished:
                write_explanation(ecg, featured, [chain for chain in chains if chain not in featured], unfinished)
    if not as_json:
        print("\n".join(map(str, featured)) or f"None of the {len(chains)} diagnoses has its criteria met.")
        print(f"Wrote {output}\n" * bool(output), end="")


@app.command()
def score(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="Samples with model_response: a .jsonl file, or a folder.")
    ],
    as_json: AsJson = False,
) -> None:
    """Give Completion, Depth and each step's accuracy, for replies that were gathered elsewhere."""
    with json_object(as_json) as figures:
        from studyline.studies.ecg_reasoning.evaluation import scoring

        figures |= scoring.score(results)
    if not as_json:
        print(
            "\n".join(f"{name:24}{'–' if value is None else format(value, '.4g')}" for name, value in figures.items())
        )
