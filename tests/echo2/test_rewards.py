import json
from fractions import Fraction

import pytest

from studyline.errors import InputError
from studyline.studies.echo2 import number_reward
from studyline.studies.echo2.data.reading import Row
from studyline.studies.echo2.method.rewards import RewardError, Scorer, final_number, reference_number
from studyline.studies.echo2.settings import Reward

ROW = Row("sums.csv, row 7", "Secret sum", {"answer": "4"})


@pytest.fixture
def scorer(tmp_path):
    def make(source, restricted=False):
        (tmp_path / "mine.py").write_text(source)
        return Scorer.of(Reward(file=tmp_path / "mine.py"), restricted)

    return make


def test_the_gsm8k_reward_agrees_with_all_800_labelled_solutions(open_data):
    def read(name):
        return list(map(json.loads, (open_data / "language/gsm8k" / name).read_text().splitlines()))

    answers = {each["question"]: each["answer"] for each in read("test_first500.jsonl")}
    problems, right = read("model_solutions_first200.jsonl"), []
    for model in ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification"):
        rewards = number_reward(
            [each[model]["solution"] for each in problems], [answers[each["question"]] for each in problems]
        )
        assert rewards == [each[model]["is_correct"] for each in problems]
        right.append(sum(rewards))
    assert right == [45, 75, 65, 110]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ("So 3 + 4 = 7.\n#### 1,200", 1200),
        ("#### -5 apples, from 9", -5),
        ("It is \\boxed{\\$1{,}250.50} for 3", "1250.5"),
        ("He has 16-3", 3),
        ("She owes −$4.", -4),
        ("1, 2, 3,45", 45),
        ("A: 3/4", "0.75"),
        ("about .5", "0.5"),
        ("#### Step 1\n#### 2. Add them\nThe answer is 42", 42),
        ("So \\boxed{\\frac{1}{3}}", "1/3"),
        ("1e-05", "0.00001"),
        ("9" * 5000, None),
        ("none", None),
    ],
)
def test_the_final_number(text, number):
    assert final_number(text) == (number and Fraction(number))


@pytest.mark.parametrize("answer", ["0,5", "0,125", "1 000", "2\\sqrt{x}", "3 or 4", "2^n", "Take 2 from 9 to get 7"])
def test_an_answer_that_is_not_plainly_one_number_is_not_guessed_at(answer):
    assert reference_number(answer) is None


def test_no_number_never_earns_a_reward_and_exact_ignores_case_and_spacing():
    assert number_reward(["none", "4.0"], ["nothing", "#### 4"]) == [0, 1]
    assert Scorer("exact")(Row("", "", {"answer": "New York"}), [" new  york\n", "York"]) == [1, 0]


def test_a_function_gets_the_arguments_that_it_names(scorer):
    named = "def reward(completions, answer):\n    return [a == b for a, b in zip(completions, answer)]"
    assert scorer(named)(ROW, ["4", "5"]) == [1, 0]
    every = "import numpy\ndef reward(**given):\n    return numpy.array([len(given), len(given['prompts'][1])])"
    assert scorer(every)(ROW, ["4", "5"]) == [3, 10]


@pytest.mark.parametrize("returned", ["1", "[1]", "[1, None]", "[1, float('nan')]", "'10'"])
def test_what_it_returns_is_checked(scorer, returned):
    with pytest.raises(RewardError, match=r"sums.csv, row 7: .* a finite number for each completion"):
        scorer(f"def reward(**_): return {returned}")(ROW, ["4", "5"])


@pytest.mark.parametrize("restricted", [True, False])
def test_a_failure_names_the_row_and_the_line_and_no_restricted_text(scorer, restricted):
    with pytest.raises(RewardError, match=r"row 7: .* mine.py, line 2: KeyError") as raised:
        scorer("def reward(prompts, **_):\n    return {}[prompts[0]]", restricted)(ROW, ["4"])
    assert ("Secret" in str(raised.value)) != restricted


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def reward(:", "SyntaxError"),
        ("import no_such", "line 1: ModuleNotFound"),
        ("def rewards(): ...", "'rewards'"),
    ],
)
def test_a_faulty_file_is_refused_at_once(scorer, source, message):
    with pytest.raises(InputError, match=message):
        scorer(source)
