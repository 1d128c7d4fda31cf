"""The benchmark's format, trees, protocol and metrics."""

import json

import polars as pl
import pytest

from studyline.errors import InputError
from studyline.learning.language.messages import Reply
from studyline.settings import parse
from studyline.studies.ecg_delineation.settings import EcgDelineationSettings
from studyline.studies.ecg_reasoning import score
from studyline.studies.ecg_reasoning.data import options
from studyline.studies.ecg_reasoning.data.samples import FURTHER, NO, YES, read_samples, write_samples
from studyline.studies.ecg_reasoning.data.signals import Signals, list_signals, locate
from studyline.studies.ecg_reasoning.data.trees import TREES, criteria_of, follows_its_tree, paths
from studyline.studies.ecg_reasoning.evaluation.floor import Floor
from studyline.studies.ecg_reasoning.evaluation.matching import chosen
from studyline.studies.ecg_reasoning.evaluation.scoring import figures, mark, tally
from studyline.studies.ecg_reasoning.method.grounding import question
from studyline.studies.ecg_reasoning.method.protocol import interview
from studyline.studies.ecg_reasoning.settings import EcgReasoningSettings, Protocol


def replayed(sample, wrong=()):
    replies = [", ".join(asked.answer) for asked in sample.questions]
    for place in wrong:
        replies[place] = next(
            each for each in sample.questions[place].options if each not in sample.questions[place].answer
        )
    return sample.answered(replies)


@pytest.fixture
def sample(built):
    """Two loops: a finding that is absent, with a wave; then one that is present, with leads and a wave."""
    return next(each for each in built if each.ecg[1] == "ISCAN" and each.metadata.target_dx == "anterior_ischemia")


def test_the_trees_reproduce_every_released_decision(released):
    assert len(released) == 186
    assert all(map(follows_its_tree, released))
    assert sum(len(paths(tree)) for tree in TREES.values()) == 73 + 1  # none has third-degree block with fibrillation


def test_a_changed_finding_or_label_breaks_the_tree(sample, tmp_path):
    for change in (
        lambda found: found["data"]["reasoning"][0]["finding_identification"].update(answer=YES),
        lambda found: found["metadata"].update(dx_label=False),
        lambda found: found["data"]["reasoning"].pop(),
    ):
        change(found := sample.released())
        (tmp_path / "1.json").write_text(json.dumps(found))
        assert not follows_its_tree(*read_samples(tmp_path))


def test_every_criterion_and_option_is_recognised_in_both_wordings(released, built):
    for each in released + built:
        tree = TREES[each.metadata.target_dx]
        unasked = criteria_of(tree)
        for loop in each.data.reasoning:
            selection, finding = loop.criterion_selection, loop.finding_identification
            assert set(filter(tree.criterion.is_named_by, selection.options)) == set(selection.answer)
            assert next(one for one in unasked if one.is_asked_by(finding.question)) == tree.criterion
            unasked.remove(tree.criterion)
            tree = tree.after(finding.answer == (YES,))
            for option in (option for asked in loop.ecg_grounding for option in asked.options):
                assert options.lead_in(option) or options.span_in(option) or options.first_beat_in(option)
    assert options.span_in("[-180 degrees - -90 degrees]") == (-180, -90)


def test_replaying_the_released_answers_is_perfect_in_both_shapes(released, tmp_path):
    write_samples(map(replayed, released), tmp_path / "all.jsonl")
    found = score(tmp_path / "all.jsonl")
    assert (found["completion"], found["depth"], found["unreadable"]) == (1, pytest.approx(4), 0)
    assert found["floor"] < 0.1


def test_the_oldest_keys_and_scalars_read_the_same(sample, tmp_path):
    old = sample.released()
    for loop in old["data"]["reasoning"]:
        for new, key in (("finding_identification", "finding"), ("diagnostic_decision", "decision")):
            loop[key] = loop.pop(new) | {"question_type": key}
        loop["grounding"] = [
            each | {"answer": each["answer"][0]} if len(each["answer"]) == 1 else each
            for each in loop.pop("ecg_grounding")
        ]
    del old["metadata"]["id"]
    (tmp_path / "0.json").write_text(json.dumps(old, indent=2), encoding="utf-8-sig")
    assert read_samples(tmp_path) == [sample]


@pytest.mark.parametrize(
    ("wrong", "completion", "depth"),
    [((), 1, 8), ((0,), 1, 8), ((1,), 0, 4), ((2,), 0, 5), ((4,), 0, 7), ((7,), 0, 6), ((8,), 0, 6.5), ((2, 6), 0, 2)],
)
def test_depth_stops_at_a_loops_first_error_and_the_first_question_does_not_count(sample, wrong, completion, depth):
    found = figures(pl.DataFrame([mark(replayed(sample, wrong))]))
    assert (found["completion"], found["depth"], found["initial_diagnosis"]) == (completion, depth / 2, 0 not in wrong)


def test_a_loop_without_grounding_has_no_depth(built):
    each = next(each for each in built if not any(loop.ecg_grounding for loop in each.data.reasoning))
    assert figures(pl.DataFrame([mark(replayed(each))]))["depth"] is None


def test_the_floor_knows_the_rules_and_guesses_the_rest(sample, built):
    assert tally(sample, Floor([sample]).chances(sample))["completion"] == 1 / 16
    assert tally(sample, Floor(built).chances(sample))["completion"] == 0  # inverted T waves are the rarer finding


def test_no_bad_result_is_skipped(sample, tmp_path):
    write_samples([replayed(sample)], tmp_path / "a.jsonl")
    for text, cause in [
        ("", r"b\.json: expected one whole sample"),
        (json.dumps(sample.released()), "no model_response"),
        ("[]", "sample: "),
    ]:
        (tmp_path / "b.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            score(tmp_path)


DECISIONS = (YES, NO, FURTHER)
LEADS = ("Lead I", "Lead II", "Lead III", "Lead aVL", "Lead V2")
RANGES = ("Below 90ms", "[90ms - 100ms]", "[190ms - 200ms]")


@pytest.mark.parametrize(
    ("offered", "reply", "places"),
    [
        (DECISIONS, "Normal sinus rhythm.", None),
        (DECISIONS, "No doubt it is there", None),
        (DECISIONS, "Not sure", None),
        (DECISIONS, "", None),
        (DECISIONS, "A or B", None),
        (DECISIONS, "E", None),
        (DECISIONS, "**No**, it is normal.", [1]),
        (DECISIONS, "<think>No.</think> yes.", [0]),
        (DECISIONS, "The QRS is wide. Answer: Yes", [0]),
        (DECISIONS, "Further findings are required.", [2]),
        (DECISIONS, "B: No", [1]),
        (DECISIONS, "Yes. No further findings are needed.", [0]),
        (DECISIONS, "No, further findings are required.", [2]),
        (DECISIONS, "No it does not, and no further findings could show it.", [1]),
        (DECISIONS, "Yes it does", [0]),
        (LEADS, "ACD", [0, 2, 3]),
        (DECISIONS, "(c)", [2]),
        (RANGES, "It is in 90 ms – 100 ms.", [1]),
        (RANGES, "[190ms - 200ms]", [2]),
        (RANGES, "Below 90ms or [90ms - 100ms]", None),
        (("Wide QRS", "Tall R", "Wide QRS"), "C", [0]),
        (LEADS, "A, D and E", [0, 3, 4]),
        (LEADS, "Lead III", [2]),
        (LEADS, "I think leads II and AVL.", [1, 3]),
        (LEADS, "I, aVL", [0, 3]),
        (LEADS, "Lead I shows it", [0]),
        (LEADS, "B: Lead II\nE: Lead V2", [1, 4]),
    ],
)
def test_replies(offered, reply, places):
    asked = question("lead_grounding" if offered == LEADS else "diagnostic_decision", "?", offered, offered[0])
    assert chosen(asked, reply) == (places and {offered[place] for place in places})


def test_the_chart_comes_once_and_the_history_holds_the_right_answers(sample):
    dialogue, prompts = interview(sample, b"png", Protocol(letters_only=True)), []
    prompts.append(next(dialogue))
    prompts += [dialogue.send(Reply("nonsense", 0, 0, "stop")) for _ in sample.questions[1:]]
    last = prompts[-1].messages
    assert [each.images for each in last] == [(b"png",), *[()] * (len(last) - 1)]
    assert [each.text for each in last[1::2]] == [", ".join(asked.answer) for asked in sample.questions[:-1]]
    assert [not each.choices for each in prompts] == [
        asked.question_type == "lead_grounding" for asked in sample.questions
    ]


def test_a_swap_is_always_with_another_patient():
    signals = Signals({("s", str(ecg)): ("", str(ecg // 3)) for ecg in range(12)}, {})
    swapped = signals.swapped(0)
    assert swapped.keys() == signals.places.keys()
    assert all(signals.patient(own) != signals.patient(other) for own, other in swapped.items())
    assert signals.only([("s", "0"), ("s", "1")]).swapped(0) == {}


def test_mimic_is_restricted_and_found_by_its_numbers(sample, tmp_path):
    (folder := tmp_path / "files/p1000/p10000032/s40689238").mkdir(parents=True)
    (folder / "40689238.hea").touch()
    written = {"study": "ecg_reasoning", "ecgs": {"mimic_iv_ecg": {"path": tmp_path}}}
    settings = parse(EcgReasoningSettings, written, "file")
    about = {"data_source": "mimic_iv_ecg", "ecg_id": "40689238", "subject_id": "10000032"}
    found = locate(
        [sample.model_copy(update={"metadata": sample.metadata.model_copy(update=about)})], settings.ecgs, True
    )
    assert list(found.places.values()) == [("files/p1000/p10000032/s40689238/40689238", "10000032")]
    with pytest.raises(InputError, match="MIMIC's files"):
        list_signals({"ours": settings.ecgs["mimic_iv_ecg"]}, restricted=False)
    by_path = {"study": "ecg_delineation", "datasets": {"ours": {"path": "data/raw/MIMIC-IV-ECG"}}}
    assert parse(EcgDelineationSettings, by_path, "file").restricted
    with pytest.raises(InputError, match="approved_endpoints"):
        parse(
            EcgReasoningSettings,
            written | {"models": {"far": {"name": "a", "endpoint": "https://models.invalid/v1"}}},
            "file",
        )
