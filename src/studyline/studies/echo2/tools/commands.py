"""`studyline echo2 ...`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.settings import TableFormat
from studyline.studies.echo2.settings import Pool, Workload
from studyline.tools import AsJson, ReadOptions, json_object, read_options, study_app

app = study_app()


@app.callback()
def echo2() -> None:
    """Reinforcement learning with remote rollout workers."""


@app.command()
def plan(
    prices: Annotated[Path, typer.Argument(metavar="PRICES", help="A table of name, price, rate and count.")],
    timings: Annotated[Path | None, typer.Option(help="data/<pipeline>/runs, for all that it measured.")] = None,
    update_s: Annotated[float | None, typer.Option(help="The learner's seconds for one step.")] = None,
    rollouts: Annotated[int | None, typer.Option(help="In one step.")] = None,
    rollouts_per_job: Annotated[int | None, typer.Option(help="That a worker delivers at once. [default: 16]")] = None,
    staleness: Annotated[int | None, typer.Option(help="The bound, in steps. [default: 3]")] = None,
    publish_every: Annotated[int | None, typer.Option(help="Steps between snapshots. [default: staleness − 1]")] = None,
    broadcast_s: Annotated[float | None, typer.Option(help="Seconds until the workers have a snapshot.")] = None,
    snapshot_gb: Annotated[float | None, typer.Option(help="Or its size, with the two bandwidths.")] = None,
    learner_mbit: Annotated[float | None, typer.Option(help="The learner's uplink, in Mbit/s.")] = None,
    worker_mbit: Annotated[float | None, typer.Option(help="A worker's link, in Mbit/s.")] = None,
    learner_price: Annotated[float, typer.Option(help="For an hour.")] = 0,
    margin: Annotated[float, typer.Option(help="Times the rule's least rate.")] = Pool().margin,
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Which workers to rent, what they cost and how busy they keep the learner."""
    with json_object(as_json, verdict=None) as shown:
        from studyline.studies.echo2.tools.planning import lines, make_plan, measured_timings, read_offers

        written = measured_timings(timings) if timings else {}
        if broadcast_s is not None and (snapshot_gb, learner_mbit, worker_mbit) != (None, None, None):
            raise InputError("Give either --broadcast-s, or --snapshot-gb with the bandwidths.")
        if (snapshot_gb, learner_mbit, worker_mbit) != (None, None, None):
            written.pop("broadcast_s", None)
        written |= _given(update_s=update_s, rollouts=rollouts, rollouts_per_job=rollouts_per_job)
        written |= _given(broadcast_s=broadcast_s, snapshot_gb=snapshot_gb, learner_price=learner_price)
        written["links"] = _given(learner_mbit=learner_mbit, worker_mbit=worker_mbit)
        before = dict(written.get("staleness", {"repeatable": False}))
        if staleness is not None:
            before.pop("publish_every", None)
        written["staleness"] = before | _given(bound=staleness, publish_every=publish_every)
        _refuse_gaps(written)
        workload, margin = parse(Workload, written, "plan"), parse(Pool, {"margin": margin}, "plan").margin
        found = make_plan(workload, read_offers(prices, parse(TableFormat, read_options(read), "--read")), margin)
        shown.update(asdict(found))
        if not as_json:
            print("\n".join(lines(found, workload, margin)))


def _given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _refuse_gaps(written: dict[str, Any]) -> None:
    known = {
        "--update-s": "update_s" in written,
        "--rollouts": "rollouts" in written,
        "--broadcast-s, or else --snapshot-gb with --learner-mbit and --worker-mbit": "broadcast_s" in written
        or ("snapshot_gb" in written and len(written["links"]) == 2),
    }
    if faults := [f"Give {flags}. --timings takes it from a run." for flags, is_known in known.items() if not is_known]:
        raise InputError(*faults)
