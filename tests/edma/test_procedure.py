"""The whole procedure and its controls, with a mock server for every model and then with real ones."""

import base64
import json
import re
from dataclasses import replace
from functools import partial
from io import BytesIO
from random import Random

import pytest
from PIL import Image

from studyline.errors import InputError
from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel
from studyline.progress import silent
from studyline.settings import parse
from studyline.studies.edma import ask
from studyline.studies.edma.evaluation.budget import allowances
from studyline.studies.edma.evaluation.controls import Outcome, order_of, run_controls
from studyline.studies.edma.evaluation.results import evaluate
from studyline.studies.edma.method.criteria import Criteria, plan
from studyline.studies.edma.method.model import Partition, View
from studyline.studies.edma.method.procedure import Judged, follow, modalities, partition
from studyline.studies.edma.method.reading import open_reader
from studyline.studies.edma.method.trajectory import trace
from studyline.studies.edma.report.cases import as_lines
from studyline.studies.edma.settings import Controls, EdmaSettings, Judging, Planning, Reading
from studyline.yaml_files import read_yaml

QUESTION = "Who started the club on the Eden with a blue emblem?"
PLAN = {"target": "club", "property": "starter", "constraints": ["Eden"], "visible": ["blue"], "answer_type": "people"}


def parts(request):
    content = request["messages"][-1]["content"]
    if isinstance(content, str):
        return content, []
    urls = [each["image_url"]["url"] for each in content[:-1]]
    return content[-1]["text"], [Image.open(BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]


def literal(request):
    """A model that goes by words, and by a picture's middle."""
    text, pictures = parts(request)
    middles = [each.getpixel((each.width // 2, each.height // 2)) for each in pictures]
    colours = ["blue" if blue > red else "red" for red, _, blue in middles]
    if "Describe the question" in text:
        return f"```json\n{json.dumps(PLAN)}\n```"
    if "List briefly" in text:
        return ", ".join(re.findall(r"(?:Club: |picture of )(\w+ \w+)", text))
    if "Known so far" in text:
        known, item = text.lower().split("\n\n")[:2]
        return "Yes" if any(name in item for name in known.partition("far: ")[2].split(", ")) else "No"
    if "Answer Yes or No" in text:
        shown, criterion = text.split('"')[:2]
        return "Yes." if criterion in (colours or shown) else "No."
    if "What does the picture show" in text:
        return colours[0]
    found = re.search(r"started by (?:local )?(\w+)\.", text)
    return found[1] if found else "unanswerable"


@pytest.fixture
def server(serve):
    with serve(literal) as running:
        running.model = LanguageModel(name="m", endpoint=running.url)
        yield running


@pytest.mark.parametrize("fusion", ["links", "model"])
def test_a_table_a_picture_and_a_text_lead_to_the_answer(server, folder, fusion):
    model = server.model
    roles = {"planning": {"model": model}, "judging": {"model": model, "fusion": fusion}, "reading": {"model": model}}
    found = ask(QUESTION, folder, viewer=model, **roles)
    assert found.answer == "tailors"
    assert [(step.action, step.kept) for step in found.steps] == [
        ("partition", 2),
        ("bridge", 2),
        ("fusion", 1),
        ("reading", 1),
    ]
    partitioned, fused = found.steps[0].by, found.steps[2].by
    assert {partitioned, fused} == {"table", "image"}
    assert found.shares == pytest.approx({partitioned: 1 / 3, fused: 2 / 3})
    assert {each.item for each in found.steps[-1].evidence} >= {"boats.csv:5", "Dun_Weir.txt:1", "dun_weir.png"}
    assert parts(server.requests[-1])[1], "a reader that is the viewer sees the pictures"


def test_without_an_answer_more_is_read_and_the_last_attempt_must_answer(serve, folder):
    with serve(
        lambda request: "Unanswerable." if "unanswerable" in parts(request)[0] else "Answer: **Eden**"
    ) as server:
        reading = {"model": {"name": "m", "endpoint": server.url}, "attempts": 3}
        found = ask(
            "Which river has the club started by tailors?",
            folder,
            judging={"model": None},
            viewer=None,
            reading=reading,
        )
    assert [step.reason for step in found.steps if step.action == "reading"] == ["no answer here"] * 2 + ["Eden"]


def test_an_answer_is_spelt_as_its_evidence_and_a_terminal_gets_no_escapes(serve, tmp_path):
    (tmp_path / "a.txt").write_text("The men 's final was in Łódź Arena \x1b[2J.")
    with serve(lambda request: "ód Arena") as server:
        found = ask(
            "Where?", tmp_path, judging={"model": None}, reading={"model": {"name": "m", "endpoint": server.url}}
        )
    assert found.answer == "Łódź Arena"
    assert "\x1b" not in "".join(as_lines(found))


@pytest.mark.parametrize("said", ["1.5 kg", "-15 kg", "From the text above, the answer is:\n\n1.5 kg"])
def test_a_number_stays_as_the_reader_gave_it(serve, tmp_path, said):
    (tmp_path / "a.txt").write_text("The parcel weighs 15 kg.")
    with serve(lambda request: said) as server:
        found = ask(
            "Weight?", tmp_path, judging={"model": None}, reading={"model": {"name": "m", "endpoint": server.url}}
        )
    assert found.answer == said.rpartition("\n")[2]


def test_a_comparison_reaches_rows_beyond_the_shortlist(serve, tmp_path):
    (tmp_path / "a.csv").write_text("Club,Members\n" + "".join(f"c{each},{each}\n" for each in range(30)))
    with serve(lambda request: "Yes") as server:
        model = {"name": "m", "endpoint": server.url}
        found = ask(
            "Which has the most members?", tmp_path, judging={"model": model, "shortlist": 5}, reading={"model": model}
        )
    assert found.first_block == ("a.csv:31",)
    assert "25 not judged" in found.steps[0].reason


def test_a_random_judge_supports_no_claim_about_false_positives(clubs):
    random, judged = Random(0), []
    for question in clubs.questions:
        places = modalities(clubs.items(question))
        views = [
            View.of(name, own, [Partition("c", tuple(random.sample(own, random.randint(1, 4))), 8)])
            for name, own in places.items()
        ]
        judged.append(Judged(Criteria(()), tuple(views), (0.0,) * 24))

    def followed(arm):
        pairs = [(each, clubs.items(each), own) for each, own in zip(clubs.questions, judged, strict=True)]
        return [trace(each, items, own.views, order_of(arm, own, items, random), []) for each, items, own in pairs]

    controls = {arm: list(map(Outcome.of, followed(arm))) for arm in ("lowest", "highest", "size_matched")}
    results = evaluate(clubs, judged, followed("lowest"), controls, "simulated", 200, 0).results
    assert results.values["entropy.correlation"] > 0.7
    assert [each.verdict == "supported" for each in results.claims if "alse positives" in each.claim] == [False] * 3


def test_restricted_files_stay_home(folder):
    with pytest.raises(InputError, match="approved_endpoints"):
        ask("Who?", folder, restricted=True, reading={"model": {"name": "m", "endpoint": "https://llm.invalid/v1"}})


def test_the_pipeline_for_a_large_model_loads(checkout):
    settings = parse(EdmaSettings, read_yaml(checkout / "benchmarks/edma_large.yaml", "test"), "test")
    assert settings.reading.model == settings.viewer == settings.judging.model


def test_a_plan_that_cannot_be_read_gives_way_to_rules(serve):
    with serve(lambda request: '{"target": 3, "constraints": "x"}') as server:
        (found,) = plan([QUESTION], Planning(model=LanguageModel(name="m", endpoint=server.url)), Client)
    assert (found.by_model, found.criteria[0].text) == (False, QUESTION)


def run(corpus, planning, judging, viewer, reading, cache):
    connect = partial(Client, cache=cache)
    judged = partition(
        corpus, plan([each.text for each in corpus.questions], planning, connect), judging, viewer, connect
    )
    with open_reader(reading, viewer, connect) as reader:
        return (
            judged,
            follow(corpus, judged, reader),
            run_controls(corpus, judged, Controls(), reader, connect, 0, silent),
        )


def test_no_model_is_called_more_than_was_said_and_a_second_run_calls_none(server, clubs, tmp_path):
    corpus = replace(clubs, questions=clubs.questions[:4])
    planner, judge, viewer, reader = (LanguageModel(name=name, endpoint=server.url) for name in "pjvr")
    given = Planning(model=planner), Judging(model=judge, fusion="model"), viewer, Reading(model=reader)
    first, made = run(corpus, *given, tmp_path), len(server.requests)
    for model in (planner, judge, viewer, reader):
        most = sum(each.calls for each in allowances(corpus, *given, Controls()) if each.model == model.label)
        assert 0 < sum(each["model"] == model.name for each in server.requests) <= most
    assert run(corpus, *given, tmp_path) == first
    assert len(server.requests) == made


def test_the_controls_and_the_claims(server, clubs, tmp_path):
    corpus = replace(clubs, questions=[each for each in clubs.questions if each.kind == "text"])
    judged, found, controls = run(corpus, Planning(), Judging(margin=1), None, Reading(model=server.model), tmp_path)
    for question, own in zip(corpus.questions, judged, strict=True):
        orders = {
            arm: order_of(arm, own, corpus.items(question), Random(1))
            for arm in ("lowest", "highest", "random", "size_matched")
        }
        assert all(set(orders[arm]) == set(own.order) for arm in ("lowest", "highest", "random"))
        assert orders["lowest"][0].entropy <= orders["random"][0].entropy <= orders["highest"][0].entropy
        assert [len(each.matches) for each in orders["size_matched"]] == [len(each.matches) for each in own.order]
    results = evaluate(corpus, judged, found, controls, "simulated", 50, 0).results
    values, verdicts = results.values, {each.claim: each.verdict for each in results.claims}
    assert (values["edma.f1"], values["gold_judge.f1"], values["gold_judge.false_positives"]) == (1, 1, 0)
    assert values["size_matched.false_positives"] > 0.5
    assert verdicts["EDMA's block has fewer false positives than a random one of its size"] == "supported"

    blind = replace(corpus, questions=[replace(each, answers=(), evidence=()) for each in corpus.questions])
    assert {each.verdict for each in evaluate(blind, judged, found, {}, "own", 50, 0).results.claims} == {
        "not testable here"
    }


def test_the_order_of_the_items_changes_no_partition(clubs):
    turned = replace(clubs, contexts={name: items[::-1] for name, items in clubs.contexts.items()})
    criteria = plan([each.text for each in clubs.questions], Planning(), Client)
    found = [
        [
            [
                (view.name, view.entropy, {corpus.items(question)[place].id for place in view.matches})
                for view in own.views
            ]
            for question, own in zip(
                corpus.questions, partition(corpus, criteria, Judging(), None, Client), strict=True
            )
        ]
        for corpus in (clubs, turned)
    ]
    assert found[0] == found[1]


@pytest.mark.slow
def test_real_models_join_a_picture_a_row_and_a_passage(folder):
    for name in ("ash_vale", "brook_end", "cold_quay"):
        (folder / f"{name}.png").unlink()
    Image.new("RGB", (32, 32), "red").save(folder / "ash_vale.png")
    found = ask("Who started the club whose emblem is blue?", folder)
    assert (found.answer, max(found.shares, key=found.shares.get)) == ("tailors", "image")
