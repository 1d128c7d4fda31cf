"""Structuring, and what every generated conversation keeps to."""

import json
import re
from collections import Counter

import polars as pl
import pytest

from studyline.learning.language.client import Client
from studyline.learning.language.settings import LanguageModel
from studyline.studies.chatqa.data.conversations import Note, Patient, load_conversations
from studyline.studies.chatqa.data.grounding import cited, turn_faults
from studyline.studies.chatqa.data.wording import holds, plain, tidy
from studyline.studies.chatqa.evaluation.blind import blind_marks
from studyline.studies.chatqa.method.construction.by_rules import RuleWriter
from studyline.studies.chatqa.method.storing import left_out, store_charts, store_generated
from studyline.studies.chatqa.method.structuring.medications import drugs
from studyline.studies.chatqa.method.structuring.passages import listed_names
from studyline.studies.chatqa.method.structuring.rules import structure
from studyline.studies.chatqa.settings import CATEGORIES, Construction, Structuring


def patient(text, subject="1"):
    return Patient(subject_id=subject, notes=(Note(note_id=subject, text=text),))


@pytest.mark.parametrize(
    ("item", "name", "attributes"),
    [
        (
            "Lisinopril 10 mg Tablet Sig: One (1) Tablet PO DAILY",
            "Lisinopril",
            {"strength": "10 mg", "dosage": "One (1) Tablet", "form": "Tablet", "route": "PO", "instruction": "DAILY"},
        ),
        (
            "OxyCODONE 5 mg PO Q4H:PRN pain RX *oxycodone 10 mg Disp #*30 Tablet Refills:*0",
            "OxyCODONE",
            {"strength": "5 mg", "route": "PO", "instruction": "Q4H", "disp": "30", "refills": "0"},
        ),
        ("Zelvanib 2.5 mg b.i.d.", "Zelvanib", {"strength": "2.5 mg", "instruction": "b.i.d."}),
        (
            "Sertraline 25 mg Tablet Sig: Three (3) Tablet",
            "Sertraline",
            {"dosage": "Three (3) Tablet", "form": "Tablet"},
        ),
        ("Sertraline 50 mg 1.5 tablets", "Sertraline", {"form": "tablets"}),
        ("Prednisone 40 mg daily, then 20 mg daily", "Prednisone", {"instruction": "daily"}),
    ],
)
def test_prescriptions(item, name, attributes):
    assert [(each.name, each.attributes) for each in drugs(item, is_item=True)] == [(name, attributes)]


def test_lists_give_names_and_prose_only_clinical_ones():
    assert listed_names(",1.  Syncope.,2.  Long QT, congenital.,3.  Recently diagnosed.") == ["Syncope", "Long QT"]
    assert listed_names("Appropriate, gout, otitis media, and she was well.") == ["gout", "otitis media"]
    assert listed_names("Gout, asthma, but no diabetes, stroke, or anemia.") == ["Gout", "asthma"]
    lines = (
        "PMH: COPD, HTN, GERD\nAcute on chronic heart failure with reduced ejection fraction \nexacerbation\nBiopsy ___"
    )
    assert listed_names(lines) == ["COPD", "HTN", "GERD", "Acute on chronic heart failure", "Biopsy"]


@pytest.mark.parametrize(
    ("header", "text", "assertions"),
    [
        ("HOSPITAL COURSE", "Cardioversion was considered but deferred.", ["possible"]),
        ("HOSPITAL COURSE", "Her husband had a cough.\n\nTransitional issues: colonoscopy", ["possible"]),
        ("HOSPITAL COURSE", "A man without a history who presents with back pain.", ["present"]),
        ("DISCHARGE MEDICATIONS", "1. HELD- Lasix 20 mg PO DAILY for now. Do not restart Lasix", ["stopped"] * 2),
        ("DISCHARGE MEDICATIONS", "1. Losartan 25 mg. Hold for SBP < 100", ["present"]),
    ],
)
def test_what_did_not_happen_is_not_present(header, text, assertions):
    assert [each.assertion for each in structure(patient(f"{header}:\n{text}")).entities] == assertions


def test_assertions_and_relations():
    chart = structure(
        patient(
            "HISTORY OF PRESENT ILLNESS: She denies fever but reports cough.\nFAMILY HISTORY: Stroke.\n"
            "HOSPITAL COURSE: Pneumonia was treated with Levaquin. No aspirin for headache.\n"
            "DISCHARGE MEDICATIONS:\n1. HELD- Lasix 20 mg daily\n2. Senna"
        )
    )
    found = {each.name: each.assertion for each in chart.entities}
    assert [found.get(name) for name in ("fever", "cough", "Stroke", "Lasix")] == ["absent", "present", None, "stopped"]
    assert [(head.name, name, tail.name) for head, name, tail in chart.links] == [
        ("Levaquin", "administered_for", "Pneumonia")
    ]


def test_quotations_match_by_concept_and_by_whole_number():
    assert holds("furosemide 20 mg\ntwice a day", "Lasix 20 MG b.i.d.")
    assert not holds("furosemide 120 mg, then 2.5 mg", "20 mg")
    assert not holds("furosemide 120 mg, then 2.5 mg", "5 mg")


def test_evidence_is_parted_at_each_note():
    option = (
        "Note #1 Chartdate: 2150-01-02 Headers: Allergies, Physical Exam, Note #2 Chartdate: 2151-01-02 Headers: Diet"
    )
    assert cited(option) == {(1, "Allergies"), (1, "Physical Exam"), (2, "Diet")}


def test_every_category_and_number_of_notes_is_written(conversations):
    assert {each.category for each in conversations} == set(CATEGORIES)
    assert {len(each.notes) for each in conversations} == {1, 2, 3, 4, 5}
    assert {each.origin for each in conversations} == {"rule-generated"}
    turns = [turn for each in conversations for turn in each.turns]
    assert any(len({fact.note for fact in turn.evidence}) > 1 for turn in turns)
    assert {plan for turn in turns for plan in turn.content.plans} >= {
        "minimal_pair",
        "other_admission",
        "earlier_error",
    }


def check_items(conversations):
    for each in conversations:
        for position, turn in enumerate(each.turns):
            assert not turn_faults(turn, each)
            assert not holds(turn.content.text, turn.content.answer)
            assert not any(holds(turn.content.text, earlier.content.answer) for earlier in each.turns[:position])
            # Word for word, so that this does not rest on the project's own matching.
            evidence = " ".join(tidy(each.sections[place]) for place in cited(turn.source.answer)).casefold()
            assert all(part in evidence for part in turn.content.answer.casefold().split(", then "))


def test_simulated_items_stand_in_their_sections(conversations):
    check_items(conversations)


def test_real_items_stand_in_their_sections(open_data):
    notes = pl.read_csv(open_data / "notes/mtsamples/discharge_summaries.csv")["transcription"]
    charts = [structure(patient(text, str(index))) for index, text in enumerate(notes)]
    conversations = list(filter(None, map(RuleWriter(charts, Construction(), 0).write, charts)))
    assert len(conversations) > len(notes) / 4
    check_items(conversations)


def test_deleting_any_gold_section_loses_a_fact(conversations):
    for each in conversations:
        for turn in each.turns:
            for number, name in cited(turn.source.answer):
                notes = list(each.notes)
                notes[number - 1] = Note(
                    note_id="cut", text=notes[number - 1].text.replace(each.sections[number, name], "\n \n")
                )
                assert "ungrounded" in turn_faults(turn, Patient(subject_id="cut", notes=tuple(notes)))


def test_no_wrong_dose_is_the_one_that_is_written(conversations):
    doses = [(each, turn) for each in conversations for turn in each.turns if turn.content.text.startswith("What dose")]
    assert len(doses) > 10
    for each, turn in doses:
        (fact,) = turn.evidence
        written = re.findall(rf"(?i){fact.quotes[0]}[a-z ]* (\d+ mg)", each.sections[fact.place])
        assert [option for option in turn.content.options if option in written] == [turn.content.answer]


def test_planted_faults_are_found(conversations):
    each = conversations[0]
    turn, wrong = each.turns[0], next(x for x in "ABCDE" if x != each.turns[0].content.correct)

    def faults(part, **change):
        return turn_faults(turn.model_copy(update={part: getattr(turn, part).model_copy(update=change)}), each)

    assert faults("content", correct=wrong) == ["ungrounded"]
    assert faults("content", options=(turn.content.answer,) * 5) == ["repeated_option"]


def test_responders_without_the_notes_stay_at_chance(conversations):
    marks = blind_marks(conversations).group_by("kind").agg(pl.col("longest", "letter_a", "most_central").mean())
    assert marks.drop("kind").to_numpy() == pytest.approx(0.2, abs=0.05)


def test_the_blind_responders_would_find_a_giveaway(conversations):
    def padded(turn):
        options = tuple(each + " indeed" * 9 * (each == turn.content.answer) for each in turn.content.options)
        return turn.model_copy(update={"content": turn.content.model_copy(update={"options": options})})

    planted = [each.model_copy(update={"turns": tuple(map(padded, each.turns))}) for each in conversations]
    assert blind_marks(planted).filter(kind="content")["longest"].mean() == 1


def test_a_seed_fixes_the_conversations(charts):
    def write(seed):
        return list(map(RuleWriter(charts, Construction(), seed).write, charts[:3]))

    assert write(1) == write(1) != write(2)


def test_a_models_work_is_kept_only_as_far_as_it_is_grounded(serve, stored_notes, charts, tmp_path):
    drug = next(each for each in charts[0].of_type("Medication") if each.section == "Discharge Medications")
    dose, often = drug.attributes["strength"], drug.attributes["instruction"]

    def turn(question, *quotes):
        evidence = [{"note": 1, "section": drug.section, "quotes": quotes}]
        return {"question": question, "answer": quotes[-1], "evidence": evidence}

    def reply(request):
        task = request["messages"][-1]["content"]
        if "Structure the discharge summary" in task:
            named = (drug.name, "Zelvanib")
            found = [
                {"id": n, "type": "Medication", "name": name, "section": drug.section} for n, name in enumerate(named)
            ]
            return json.dumps({"entities": found, "relations": [{"head": 0, "name": "cures", "tail": 0}]})
        if "wrong options" in task:
            wrong = [drug.name, dose, often, "Alpha", "Beta", "Gamma", "Delta"]
            return json.dumps({"turns": [{"turn": n, "wrong": [wrong[n - 1], *wrong[3:]]} for n in (1, 2, 3)]})
        turns = [
            turn("Which is prescribed?", drug.name),
            turn("How much?", drug.name, dose),
            turn("When?", drug.name, often),
        ]
        return f"```json\n{json.dumps({'turns': [*turns, turn('How many?', '999 vials'), turns[0]]})}\n```"

    with serve(reply) as server:
        settings = Structuring(patients=1, generator=LanguageModel(name="mock", endpoint=server.url))
        store_charts(tmp_path, stored_notes, settings, 0, Client)
        store_generated(tmp_path, tmp_path, settings, Construction(categories=("medication",)), 0, Client)
    (written,) = load_conversations(tmp_path)
    assert (written.origin, [each.content.answer for each in written.turns]) == (
        "model-labelled",
        [drug.name, dose, often],
    )
    assert all(max(Counter(map(plain, each.content.options)).values()) == 1 for each in written.turns)
    check_items([written])
    assert [cause.split()[0] for cause in left_out(tmp_path)] == ["entities", "relations", "turns"]
