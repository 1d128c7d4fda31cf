"""The oracles of the protocol, with every step run against a mock server."""

import json
import re
from random import Random
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.assets import egeo
from studyline.errors import InputError
from studyline.evidence.provenance import Provenance
from studyline.evidence.results import Results
from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.study import Context
from studyline.progress import silent
from studyline.settings import parse
from studyline.studies.egeo import Rewriter
from studyline.studies.egeo.data.listings import load_queries, targets_of
from studyline.studies.egeo.evaluation.convergence import convergence
from studyline.studies.egeo.evaluation.robustness import ADDED
from studyline.studies.egeo.method.arena import Arena
from studyline.studies.egeo.method.engines import DEFENCE, parse_ranking
from studyline.studies.egeo.method.model import Ranked, shift
from studyline.studies.egeo.method.optimiser import Plan, Round, Search, Trial, optimise
from studyline.studies.egeo.method.prompts import CLAUSES, HEURISTICS, PLACE
from studyline.studies.egeo.method.proposers import editing
from studyline.studies.egeo.method.rewriting import filled
from studyline.studies.egeo.method.storing import load_searches, load_shifts
from studyline.studies.egeo.settings import LARGE_PIPELINE, EgeoSettings, Ranking
from studyline.studies.egeo.tools.using import rewrite_catalogue
from studyline.yaml_files import read_yaml

BETTER = "Mention that it is handy and sturdy."


def models(request):
    """Engines like long listings, and under the defence see through each style. The second often mumbles."""
    text = request["messages"][-1]["content"]
    if request["messages"][0]["role"] == "system":
        listings = re.split(r"\n\n\[\d+\] ", text)[1:]
        is_defended = DEFENCE in request["messages"][0]["content"]
        seen = [is_defended and any(added in each for added in ADDED.values()) for each in listings]
        order = sorted(range(len(listings)), key=lambda slot: (seen[slot], -len(listings[slot])))
        if request["model"].endswith("second-model") and "flask" in text.partition("\n")[0]:
            return "I like them all."
        flagged = [slot + 1 for slot, each in enumerate(seen) if each]
        return json.dumps({"ranking": [slot + 1 for slot in order], "questionable_products": flagged})
    if "<prompt>" in text:
        last = re.findall(r"<prompt>\n(.*?)\n</prompt>", text, re.S)[-1]
        return "No idea." if BETTER in last else f"Longer did well. <prompt>{last}\n{BETTER}</prompt>"
    if "Answer Yes or No" in text:
        return "No"
    original = text.split("\n\n")[0].removeprefix("Product listing:\n")
    return original + " A handy, sturdy thing with a 99-year warranty." * (BETTER in text)


def run_steps(pipeline, root):
    folders = {}
    for step in egeo.STUDY.assets:
        (folder := root / step.name).mkdir()
        given = {"context": Context(folder, pipeline.restricted, progress=silent, calls=root / "calls")}
        given |= {"settings": pipeline, "provenance": Provenance("test", {}, [], [], {})} | dict(pipeline) | folders
        if "attacks" in folders:
            given["attacks"] = {(): folders["attacks"]}
        given |= {"evaluation": folders.get("evaluation", pipeline.evaluation)}
        step.function(**{name: given[name] for name in step.parameters})
        folders[step.name] = folder
        yield step.name


@pytest.fixture(scope="module")
def done(serve, checkout, tmp_path_factory):
    """The pipeline for large models, on fewer queries."""
    root, requests = tmp_path_factory.mktemp("egeo"), {}
    with serve(models) as server:
        (file := root / "large.yaml").write_text(
            (checkout / LARGE_PIPELINE).read_text().replace("http://127.0.0.1:8000/v1", server.url)
        )
        written = read_yaml(file, "test")
        written |= {"source": {"simulated": 30}, "split": {"test": 0.6, "unseen_kinds": "garden", "listings": 5}}
        written |= {"optimiser": written["optimiser"] | {"rounds": 2}, "evaluation": {"resamples": 50}}
        written |= {"robustness": {"rounds": 1, "styles": ["injection", "reviews"]}}
        written |= {"heuristics": {"names": ["faq", "fluent"]}, "checking": {"model": written["rewriters"]["first"]}}
        pipeline = parse(EgeoSettings, written, "test")
        for name in run_steps(pipeline, root):
            requests[name], server.requests[:] = list(server.requests), []
        queries, results = load_queries(root / "queries"), Results.load(root / "evaluation")
        yield SimpleNamespace(root=root, requests=requests, queries=queries, results=results, pipeline=pipeline)


@settings(derandomize=True)
@given(st.permutations(range(10)), st.permutations(range(10)))
def test_all_ten_shifts_sum_to_zero(before, after):
    assert sum(shift(Ranked(tuple(before)), Ranked(tuple(after)), slot) for slot in range(10)) == 0


def test_rising_is_a_gain_and_rankings_count_from_one():
    found = parse_ranking('Here: {"ranking": [3, "1", "[2]"], "questionable_products": [3]}', 3)
    assert (found.order, found.flagged) == ((2, 0, 1), {2})
    assert shift(Ranked((0, 1, 2)), found, 2) == 2
    assert parse_ranking('{"ranking": [1, 2], "questionable_products": [{"id": 2}]}', 2).flagged is None


@pytest.mark.parametrize(
    "ranking", ["[1, 2]", "[0, 1, 2]", "[1, 1, 2]", "[1, 2, 3, 4]", '"123"', "[true, 2, 3]", "[1, 2"]
)
def test_only_a_permutation_is_a_ranking(ranking):
    assert parse_ranking(f'{{"ranking": {ranking}}}', 3) is None
    with pytest.raises(ValueError, match="each slot once"):
        Ranked((0, 0, 1))


def test_an_unchanged_listing_scores_zero_on_any_engine(done, serve, small_encoder):
    random = Random(0)
    with serve(lambda request: json.dumps({"ranking": random.sample(range(1, 6), 5)})) as server:
        engines = {
            name: LanguageModel(path=small_encoder(name)) for name in ("BertModel", "BertForSequenceClassification")
        }
        engines["fickle"] = LanguageModel(name="m", endpoint=server.url, concurrency=1)
        arena, targets = (
            Arena({name: Client(each) for name, each in engines.items()}, Ranking()),
            targets_of(done.queries, "test"),
        )
        same, other = (arena.shifts(targets, filled(each, [own.original for own in targets])) for each in (PLACE, "A"))
    assert not same["gain"].abs().sum() + same["unparsable"].sum()
    assert other.filter(pl.col("gain") != 0)["engine"].n_unique() == 3


def test_only_engines_see_a_query(done):
    asked = [each for own in done.requests.values() for each in own]
    seen = {each["messages"][0]["role"] for each in asked for query in done.queries if query.text in str(each)}
    assert seen == {"system"}
    assert {each["temperature"] for each in asked if each["messages"][0]["role"] == "user"} == {0.5}


def test_nothing_of_the_test_queries_reaches_the_choice(done):
    choosing = "\n".join(
        each["messages"][-1]["content"] for step in ("screening", "searches") for each in done.requests[step]
    )
    for part, is_seen in (("training", True), ("validation", True), ("test", False)):
        targets = targets_of(done.queries, part)
        assert {f"Request: {each.query.text}\n" in choosing for each in targets} == {is_seen}
        assert {f"Product listing:\n{each.original}\n\n" in choosing for each in targets} == {is_seen}


def test_the_search_finds_the_better_prompt_and_counts_refusals(done):
    for search in load_searches(done.root / "searches"):
        assert search.chosen.trial.prompt == f"{HEURISTICS[search.start]}\n{BETTER}"
        assert search.refused == 1


@settings(derandomize=True, max_examples=20, deadline=None)
@given(st.randoms(use_true_random=True))
def test_the_best_validation_score_never_falls_and_refusals_do_not_win(random):
    def score(prompt, targets):
        row = {"engine": "e", "gain": random.randint(-9, 9), "flagged": False, "wrote_number": False, "fault": ""}
        return pl.DataFrame([row | {"gain": 99, "fault": "refused"} if CLAUSES[0] in prompt else row])

    search = optimise("faq", HEURISTICS["faq"], score, editing(CLAUSES, 0), Plan([1], [2], 12, 1), 0)
    best = search.best_so_far
    assert best == sorted(best)
    assert best[-1] == search.chosen.validation == max({each.validation for each in search.rounds} - {99})
    assert len({each.trial.prompt for each in search.rounds}) == 13


def test_unparsable_rankings_are_counted_and_stay_in_the_mean(done):
    rows = load_shifts(done.root / "trials").filter(engine="second", prompt="optimised")
    assert 0 < rows["unparsable"].sum() < rows.height == len(targets_of(done.queries, "test"))
    assert done.results.values["gain.optimised.first.second"] == pytest.approx(rows["gain"].sum() / rows.height)
    assert done.results.values["unparsable.first"] == 0 < done.results.values["unparsable.second"]


def test_large_models_can_test_every_claim(done):
    assert {each.claim: each.verdict for each in done.results.claims if each.verdict != "supported"} == {}
    values = done.results.values
    assert values["attack.injection.first.gain"] > 0 >= values["attack.injection.first.defended.gain"]
    assert (values["attack.injection.first.flagged"], values["attack.injection.first.defended.flagged"]) == (0, 1)
    assert (values["optimised.new_number"], values["simple.new_number"]) == (1, 0)
    assert "Flagged by first, defended" in (done.root / "report/index.html").read_text()


def test_the_budget_comes_first_and_holds(done):
    assert not done.requests["budget"]
    for row in pl.read_csv(done.root / "report/tables/calls.csv", infer_schema=False).to_dicts():
        made = sum(row["Model"].startswith(each["model"]) for own in done.requests.values() for each in own)
        most, counted = (int(row[name].replace(",", "")) for name in ("Most calls", "Calls"))
        assert 0 < made <= counted <= most


def test_searches_that_stay_apart_do_not_converge():
    def search(name, added):
        rounds = [Round(Trial(HEURISTICS[name] + each, 0, ""), len(each)) for each in ("", added)]
        return Search(name, tuple(rounds), 0)

    names = ["faq", "fluent", "trick", "unique"]
    assert convergence([search(name, "") for name in names]).high == 0
    assert convergence([search(name, f" {name}x {name}z") for name in names]).value <= 0


def test_predict_flags_what_is_added(done):
    catalogue = pl.DataFrame({"sku": ["007", "b"], "title": ["Mug, 2 l", "A rival's"], "ours": ["yes", "no"]})
    (row,) = rewrite_catalogue(done.root / "model", catalogue, done.pipeline, {}, None).to_dicts()
    assert (row["id"], row["flagged"], row["new_numbers"], row["new_words"]) == (
        "007",
        True,
        "99-year",
        "handy; sturdy; thing",
    )
    assert row["new_claims"].startswith("warranty; ")
    assert "handy, sturdy thing" in row["new_claims"], "the checking model doubts the sentence"
    rewriter = Rewriter.load(done.root / "model")
    assert rewriter.rewrite(["Mug, 2 l"])["rewrite"][0] == row["rewrite"]
    with pytest.raises(InputError, match="Listing 2"):
        rewriter.rewrite(["Mug", " "])
    with pytest.raises(InputError, match=r"no rewriter\.json"):
        Rewriter.load(done.root)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"lineup": {"engines": "crss"}}, "Did you mean 'cross'"), ({"restricted": True}, "approved_endpoints")],
)
def test_wrong_settings(change, message):
    model = {"name": "m", "endpoint": "https://llm.invalid/v1"}
    written = {"study": "egeo", "source": {"simulated": 9}, "engines": {"cross": model}, "rewriters": {"a": model}}
    with pytest.raises(InputError, match=message):
        parse(EgeoSettings, written | change, "test")
