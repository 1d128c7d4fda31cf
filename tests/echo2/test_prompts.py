import json

import pytest

from studyline.errors import InputError
from studyline.learning.language.decoder import Tokens
from studyline.settings import parse
from studyline.studies.echo2.data.prompts import ingest, read_parts, suites
from studyline.studies.echo2.method.rewards import answers_suite
from studyline.studies.echo2.settings import Echo2Settings, PromptFiles, Reward, Split, Sums, Wording
from studyline.studies.echo2.tools.draft import draft_pipeline
from studyline.yaml_files import parse_yaml

ROWS = [(f"What is {each} and 1?", str(each + 1)) for each in range(60)]


def texts(parts):
    return {part: [(row.text, row.columns) for row in rows] for part, rows in parts.items()}


def write(file, rows=ROWS):
    file.write_text("\n".join(json.dumps({"question": text, "answer": answer}) for text, answer in rows))
    return file


def test_the_two_orders_of_a_sum_share_a_part_and_no_question_is_a_worked_example():
    pairs = {part: {row.columns["pair"] for row in rows} for part, rows in read_parts(Sums(sums=49), False).items()}
    assert sum(map(len, pairs.values())) == len(every := set.union(*pairs.values())) == 48 * 49 // 2 - 2
    assert not every & {"3 4", "15 21"}


def test_the_split_does_not_depend_on_the_files_form_or_order(tmp_path):
    (tmp_path / "b.csv").write_text("Our sums\n\nPrompt;ANSWER\n" + "".join(f"{a};{b}\n\n" for a, b in ROWS[::-1]))
    ours, theirs = (
        read_parts(PromptFiles(path=each), False) for each in (write(tmp_path / "a.jsonl"), tmp_path / "b.csv")
    )
    assert texts(ours) == texts(theirs)
    assert all(ours.values())


def test_the_checks_name_the_rows(tmp_path, small_model):
    test = write(tmp_path / "test.jsonl", [("what is 5  and 1?", "6"), ("Long " * 40, "1"), ("And?", "none")])
    source = PromptFiles(path=write(tmp_path / "a.jsonl"), test_path=test)
    parts = ingest(source, Wording(), Split(), Tokens.of(small_model()), False)
    twice, long, unanswered = (
        fault for suite in [*suites(parts, 30), answers_suite(parts, Reward())] for _, fault in suite.faults()
    )
    assert "two parts of the split. Not so in a.jsonl, row 6, test.jsonl, row 1." in twice
    assert "at most 30 tokens in a prompt. Not so in test.jsonl, row 2." in long
    assert "after ####, in the column 'answer'. Not so in test.jsonl, row 3." in unanswered


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ({"query": "a"}, "no column 'prompt'"),
        ({"prompt": "a", "completions": "b"}, "Rename the column"),
        ({"prompt": [{"role": "user", "content": "a"}]}, "set wording.chat"),
        ({"prompt": "", "answer": "1"}, "row 1, column 'prompt': expected a value"),
    ],
)
def test_a_faulty_table_is_refused(tmp_path, line, message):
    (tmp_path / "a.jsonl").write_text(json.dumps(line))
    with pytest.raises(InputError, match=message):
        read_parts(PromptFiles(path=tmp_path / "a.jsonl"), False)


@pytest.mark.parametrize(("answer", "rule"), [("#### 4", "number"), ("Paris", "exact")])
def test_a_draft_is_valid(tmp_path, answer, rule):
    data = write(tmp_path / "a.jsonl", [(text, answer) for text, _ in ROWS])
    assert parse(Echo2Settings, parse_yaml(draft_pipeline(data, str(data), {}), ""), "").reward.rule == rule


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"pool": {"scheduler": "tcp://head.invalid:8786"}}, "Use tls://, or set trusted_network"),
        ({"pool": {"scheduler": "head.invalid"}}, "expected an address"),
        ({"pool": {"scheduler": "tls://127.0.0.1:8786"}, "restricted": True}, "add 127.0.0.1 to approved_endpoints"),
        ({"sampling": {"prompts_per_job": 3}}, "expected a multiple"),
        ({"workers": {"a": {"count": 33}}}, "at most 32"),
        ({"trials": {"steps": 7}}, "expected 8 at least"),
        ({"wording": {"template": "Solve {question}"}}, "Expected {prompt}"),
    ],
)
def test_faulty_settings_are_refused(keys, message):
    with pytest.raises(InputError, match=message):
        parse(Echo2Settings, {"study": "echo2", "prompts": {"sums": 20}} | keys, "a.yaml")
