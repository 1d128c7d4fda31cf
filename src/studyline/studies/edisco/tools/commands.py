"""`studyline edisco ...`."""

from pathlib import Path
from typing import Annotated

import typer

from studyline.errors import InputError
from studyline.progress import say, silent
from studyline.settings import parse
from studyline.sources.routing.settings import points_format
from studyline.studies.edisco.settings import Solving
from studyline.tools import AsJson, ReadOptions, json_object, read_options, study_app

app = study_app()

_LONG_FROM = 2000  # nodes
_USUAL = Solving()


@app.callback()
def edisco() -> None:
    """Tours and vehicle routes, from an equivariant diffusion model and local search."""


@app.command()
def solve(
    instance: Annotated[
        Path, typer.Argument(metavar="INSTANCE", help="A TSPLIB or CVRPLIB file, or a table of x, y and any demand.")
    ],
    output: Annotated[
        Path,
        typer.Option(metavar="FILE", help="A TSPLIB tour or CVRPLIB solution. If .csv or .parquet, a table of stops."),
    ],
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw the routes, as .png, .pdf or .svg.")] = None,
    capacity: Annotated[float | None, typer.Option(help="Of a vehicle, for a table with demands.")] = None,
    depot: Annotated[str | None, typer.Option(metavar="ID", help="In a table. By default, its first row.")] = None,
    weights: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A pipeline's model folder, in place of the shipped weights.")
    ] = None,
    method: Annotated[str, typer.Option(help="model, distance (no network) or decomposed (CVRP).")] = _USUAL.method,
    sampler: Annotated[str, typer.Option(help="euler, ddim, deis, pndm, dpm2, heun or rk4.")] = _USUAL.sampler,
    steps: Annotated[int, typer.Option(help="Of the sampler. With 0, the network is called once.")] = _USUAL.steps,
    samples: Annotated[int | None, typer.Option(help="By default 4, and 1 above 500 nodes.")] = None,
    search: Annotated[str, typer.Option(help="none, 2opt or iterated.")] = _USUAL.search,
    kicks: Annotated[
        int | None, typer.Option(help="Of the iterated search. By default 50 for each city or 1,000 for each customer.")
    ] = None,
    seed: Annotated[int, typer.Option(help="Of the samples and the kicks.")] = _USUAL.seed,
    read: ReadOptions = None,
    as_json: AsJson = False,
) -> None:
    """Solve a TSP or a CVRP, verify the solution, and write it."""
    with json_object(as_json, cost=None, routes=[]) as shown:
        from studyline.exports import refuse_overwriting, replacing
        from studyline.sources.routing import metrics
        from studyline.sources.routing.files import read_instance
        from studyline.sources.routing.solutions import refuse_workbook

        if plot and (plot.suffix.lower() not in (".png", ".pdf", ".svg") or plot == output):
            raise InputError(f"--plot {plot}: expected a name of its own that ends in .png, .pdf or .svg.")
        refuse_overwriting(output, [instance])
        refuse_workbook(output)
        chosen = {"method": method, "sampler": sampler, "steps": steps, "samples": samples, "search": search}
        options = parse(Solving, chosen | {"kicks": kicks, "seed": seed}, "solve")
        problem = read_instance(instance, points_format(read_options(read), capacity, depot))

        from studyline.evidence.figures import house_style
        from studyline.studies.edisco.method.solver import Solver
        from studyline.studies.edisco.tools.solving import solved

        solution = solved(problem, Solver(weights), options, say if problem.size >= _LONG_FROM else silent)
        solution.write(output)
        if plot:
            with replacing(plot) as unfinished, house_style():
                solution.plot().savefig(unfinished, dpi=150)
        metric = metrics.NAMES[problem.metric]
        shown.update(cost=solution.cost, routes=solution.routes, problem=problem.problem, metric=metric)
        if not as_json:
            routes = f" in {len(solution.routes):,} routes" * (len(solution.routes) > 1)
            kind = f"{problem.problem.upper()} of {len(problem.coordinates):,} nodes"
            print(f"{kind}: cost {solution.cost:.10g} ({metric}){routes}, verified feasible. Wrote {output}")
