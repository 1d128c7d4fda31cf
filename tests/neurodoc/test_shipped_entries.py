"""The entries that ship, and what they do about the known traps of the open corpora."""

from functools import cache

import numpy as np
import pytest

from studyline.settings import parse
from studyline.studies.neurodoc import audit
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.data.simulation import recordings_of
from studyline.studies.neurodoc.method.auditing import audit_entry
from studyline.studies.neurodoc.method.drafting.first_entry import draft
from studyline.studies.neurodoc.method.previews import SPECTRUM
from studyline.studies.neurodoc.settings import SHIPPED, NeurodocSettings
from studyline.yaml_files import read_yaml

NAMES = sorted(folder.name for folder in SHIPPED.iterdir())
REAL = [name for name in NAMES if not name.startswith("simulated")]


@pytest.fixture(scope="module")
def datasets(checkout, open_data):
    settings = parse(NeurodocSettings, read_yaml(checkout / "benchmarks/neurodoc_full.yaml", "full"), "full")
    return {each.entry.name: each for each in settings.datasets.values()}


@pytest.fixture(scope="module")
def audited(datasets):
    return cache(lambda name: audit(datasets[name].entry, datasets[name].path))


def rules(found):
    return {finding.rule for finding in found.findings}


@pytest.mark.parametrize("name", NAMES)
def test_each_is_model_drafted_and_awaits_review(name):
    document = Entry.read(SHIPPED / name).document
    assert (document.header.drafted_by, document.responsibilities.status) == ("a language model", "wait_manual_review")


def test_the_demo_s_entries_suit_their_simulators(checkout):
    for dataset in parse(
        NeurodocSettings, read_yaml(checkout / "pipelines/neurodoc.yaml", "demo"), "demo"
    ).datasets.values():
        assert audit(dataset.entry, recordings_of(dataset)).can_be_completed


@pytest.mark.slow
class TestOnOpenData:
    @pytest.mark.parametrize("name", REAL)
    def test_each_keeps_the_rules(self, audited, name):
        assert audited(name).can_be_completed

    def test_a_label_in_the_file_s_name_is_called_confounded(self, audited):
        found = audited("eegmat128")
        assert "windows.confound" in rules(found)
        assert (len(found.survey.channels), found.survey.outcomes[0].windows.height) == (19, 840)

    def test_code_3_is_21_hz_and_the_published_swap_is_caught(self, audited, datasets):
        found = audited("ssvep_exo128")
        assert rules(found) == {"windows.order"}
        text = found.entry.text.replace("['3']", "[x]").replace("['4']", "['3']").replace("[x]", "['4']")
        swapped = audit_entry(Entry(text, found.entry.kernel_text), datasets["ssvep_exo128"].path)
        assert [each.rule for each in swapped.errors] == ["windows.frequencies"]

    def test_t0_is_named_anew_in_each_run(self, audited):
        eyes = audited("eegmmidb").survey.outcomes[0]
        assert set(eyes.windows.select("run", "y").iter_rows()) == {("01", 0), ("02", 1)}
        alpha = eyes.preview.table().filter(panel=SPECTRUM, x=10)
        assert np.diff(alpha["value"])[0] > 3

    def test_the_rare_targets_are_scored_by_auroc(self, audited):
        target = audited("muse_p300").survey.outcomes[0]
        assert (round(target.windows["y"].mean(), 2), target.task.metric) == (0.16, "auroc")

    def test_eye_state_is_split_by_time_with_p7_restored(self, audited):
        found = audited("eye_state").survey
        assert ("P7" in found.channels, found.outcomes[0].task.split.by) == (True, "time_block")

    def test_alcoholism_is_split_by_subject_without_its_repeated_trial(self, audited):
        windows = audited("uci_alcoholism").survey.outcomes[0].windows
        assert (windows.height, windows.select("subject", "fold").n_unique()) == (99, 20)
        assert windows.select("fold", "y").n_unique() == 10

    def test_a_draft_of_the_original_ssvep_files_meets_their_unit_and_their_copy(self, datasets):
        data = datasets["ssvep_exo_original"].path
        found = audit_entry(draft(data, {}, skip_bad=False), data)
        assert {"scan.usable", "scan.repeats", "review.kernel_ready"} <= rules(found)
