"""Findings from signals, built samples and the measuring responder."""

import json
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from studyline.errors import InputError
from studyline.sources.ecg.ptbxl import record_path
from studyline.sources.ecg.records import open_record
from studyline.sources.ecg.signal import Ecg
from studyline.sources.ecg.simulation import write_record
from studyline.studies.ecg_reasoning import explain
from studyline.studies.ecg_reasoning.data import options
from studyline.studies.ecg_reasoning.data.criteria import CRITERIA
from studyline.studies.ecg_reasoning.data.trees import follows_its_tree
from studyline.studies.ecg_reasoning.evaluation.scoring import mark
from studyline.studies.ecg_reasoning.evaluation.statements import CODES
from studyline.studies.ecg_reasoning.method.building import balanced, build_sample
from studyline.studies.ecg_reasoning.method.explaining import chain_of
from studyline.studies.ecg_reasoning.method.findings import judge
from studyline.studies.ecg_reasoning.method.grounding import ranges_around
from studyline.studies.ecg_reasoning.method.quantities import QUANTITIES
from studyline.studies.ecg_reasoning.method.reading import Reading
from studyline.studies.ecg_reasoning.method.responder import Asked, respond, unanswered
from studyline.studies.ecg_reasoning.settings import DIAGNOSES
from studyline.studies.ecg_reasoning.tools.commands import app


def completes(sample, reading):
    return mark(sample.answered(respond(reading, sample.metadata.target_dx, unanswered(sample))))["completion"]


def findings(reading):
    return {key: judge(reading, criterion).present for key, criterion in CRITERIA.items()}


@pytest.mark.parametrize("diagnosis", DIAGNOSES)
def test_each_simulated_condition_is_found_and_gives_samples_of_both_labels(diagnosis, readings, built):
    assert chain_of(readings[CODES[diagnosis][0]], diagnosis).present
    assert not chain_of(readings["normal"], diagnosis).present
    assert {each.metadata.dx_label for each in built if each.metadata.target_dx == diagnosis} == {True, False}


def test_built_samples_follow_the_trees_and_can_be_answered_from_their_own_ecg_alone(readings, built):
    assert all(map(follows_its_tree, built))
    assert {asked.question_type for each in built for asked in each.questions} >= {
        "lead_grounding",
        "wave_grounding",
        "measurement_grounding",
    }
    assert [each.metadata for each in built if not completes(each, readings[each.ecg[1]])] == []
    positives = [each for each in built if each.metadata.dx_label]
    assert not any(completes(each, readings["normal"]) for each in positives)


def test_no_wrong_stretch_is_a_complex_and_no_option_repeats(readings, built):
    for each in built:
        for asked in each.questions:
            assert len(set(asked.options)) == len(asked.options)
            if asked.question_type == "wave_grounding" and "QRS complex" in asked.question:
                spans = [options.span_in(option) for option in asked.options]
                fits = [max(span.overlap(other) for other in readings[each.ecg[1]].complexes) > 0.15 for span in spans]
                assert fits == [option in asked.answer for option in asked.options]


def test_neither_length_nor_place_gives_a_built_answer_away(built):
    questions = [asked for each in built for asked in each.questions]
    timed = [asked for asked in questions if asked.question_type == "wave_grounding" and "s - " in asked.answer[0]]
    assert max(np.ptp([np.ptp(options.span_in(option)) for option in asked.options]) for asked in timed) < 0.011
    for kind in ("wave_grounding", "measurement_grounding"):
        places = Counter(asked.options.index(asked.answer[0]) for asked in questions if asked.question_type == kind)
        assert max(places.values()) < 0.37 * places.total()


@given(st.sampled_from(list(QUANTITIES.values())), st.floats(0, 6), st.integers(0, 99), st.booleans())
@example(QUANTITIES["QRS duration"], 6.0, 0, False)
@example(QUANTITIES["R amplitude"], 3.0, 1, False)
@example(QUANTITIES["R amplitude"], 0.0, 1, False)
@example(QUANTITIES["QRS axis"], 6.0, 2, True)
@settings(derandomize=True, max_examples=300)
def test_exactly_one_range_holds_a_value_also_at_an_edge(quantity, steps, seed, is_negative):
    value = steps * quantity.step * (-1 if is_negative and quantity.unit == "degrees" else 1)
    spans, right = ranges_around(value, quantity, np.random.default_rng(seed))
    written = [options.span_in(options.range_option(span, quantity.unit)) for span in spans]
    assert [span.low <= value <= span.high for span in written] == [span == right for span in spans]
    assert len(spans) == 4


def test_a_left_bundle_branch_block_gives_no_sample_of_infarction(readings, built):
    assert "do not hold" in str(chain_of(readings["CLBBB"], "anterior_myocardial_infarction"))
    assert not any("infarction" in each.metadata.target_dx for each in built if each.ecg[1] == "CLBBB")


def test_both_loops_are_about_the_same_premature_beat(open_data):
    reading = Reading(open_record(record_path(open_data / "ecg/ptbxl", 316)).read())  # it has one of each kind
    for diagnosis in ("premature_atrial_complex", "premature_ventricular_complex"):
        chain = chain_of(reading, diagnosis)
        samples = [build_sample(reading, chain, ("ptbxl", "316"), seed) for seed in range(6)]
        assert chain.present
        assert all(completes(each, reading) for each in samples if each)


def test_balancing_spreads_over_paths(built):
    kept = balanced(built, 2, 0)
    assert max(Counter((each.metadata.target_dx, each.metadata.dx_label) for each in kept).values()) == 2
    negatives = [each.metadata for each in kept if not each.metadata.dx_label]
    assert len({each.path_idx for each in negatives if each.target_dx == "complete_left_bundle_branch_block"}) == 2


def test_doubling_the_gain_changes_voltages_and_st_but_no_interval(readings):
    for code, factor, changed in (("normal", 2, "sokolow"), ("AMI", 0.25, "anterior_st_elevation")):
        own = readings[code]
        other = Reading(replace(own.ecg, signal=factor * own.ecg.signal))
        assert findings(own)[changed] != findings(other)[changed]
        assert other.summary == pytest.approx(own.summary)


def test_shuffling_named_channels_changes_nothing(readings):
    order = np.random.default_rng(0).permutation(12)
    for own in (readings["CRBBB"], readings["PVC"]):
        other = Reading(Ecg(own.ecg.signal[order], 500, [own.ecg.leads[row].lower() for row in order]))
        assert [judge(other, each) for each in CRITERIA.values()] == [judge(own, each) for each in CRITERIA.values()]


def test_the_responder_is_handed_no_answer_and_replies_on_any_path(readings, built):
    assert Asked._fields == ("kind", "question", "options")
    for each in built[::7]:
        for code in ("AFIB", "3AVB"):
            assert len(respond(readings[code], each.metadata.target_dx, unanswered(each))) == len(each.questions)


def test_an_ecg_that_cannot_be_judged_says_why(readings):
    ecg = readings["normal"].ecg
    for other, cause in [
        (Ecg(ecg.signal[:11], 500, ecg.leads[:11]), "V6"),
        (replace(ecg, signal=1000 * ecg.signal), "gain"),
        (replace(ecg, signal=ecg.signal * (np.arange(5000) // 1500 != 1)), "with a gap"),
        (ecg.read(0, 600), "fewer than 3 beats"),
    ]:
        with pytest.raises(InputError, match=cause):
            explain(other)


def test_explain_shows_each_criterion_on_the_trace(readings, tmp_path):
    write_record(readings["LAFB"].ecg, tmp_path / "r")
    words = ["explain", str(tmp_path / "r.hea"), "--output", str(tmp_path / "r.html"), "--json"]
    diagnoses = json.loads(CliRunner().invoke(app, words, catch_exceptions=False).stdout)["diagnoses"]
    steps = [step for each in diagnoses.values() if each["present"] for step in each["steps"]]
    assert len(diagnoses["left_anterior_fascicular_block"]["steps"]) == 4
    assert (tmp_path / "r.html").read_text().count("<img") == len(steps) >= 4
    with pytest.raises(InputError, match="Did you mean 'lateral_ischemia'"):
        CliRunner().invoke(app, [*words, "--diagnosis", "lateral ischaemia"], catch_exceptions=False)


def test_the_steepest_window_answers_the_released_qrs_questions(released, open_data):
    """So their times are aligned with the signal as it is read here."""
    right = []
    for each in (
        each for each in released if record_path(open_data / "ecg/ptbxl", int(each.ecg[1])).with_suffix(".hea").exists()
    ):
        slopes = np.abs(np.diff(open_record(record_path(open_data / "ecg/ptbxl", int(each.ecg[1]))).read().signal)).sum(
            0
        )
        for asked in each.questions:
            if asked.question_type == "wave_grounding" and "QRS" in asked.question and options.span_in(asked.answer[0]):
                spans = {option: options.span_in(option) for option in asked.options}
                steepest = max(
                    spans,
                    key=lambda option: slopes[round(500 * spans[option].low) : round(500 * spans[option].high)].max(),
                )
                right.append(steepest in asked.answer)
    assert len(right) >= 59
    assert all(right)
