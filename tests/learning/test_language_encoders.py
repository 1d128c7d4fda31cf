"""Cross-encoders, bi-encoders and T5 through the one client, and the budget of calls."""

import pytest
import torch
import transformers

from studyline.errors import InputError
from studyline.learning.language.budget import Allowance, announce, calls_table, metered
from studyline.learning.language.client import Client
from studyline.learning.language.messages import Prompt, Reply
from studyline.learning.language.replies import verdict
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.study import Context

CROSS, BARE, T5 = "BertForSequenceClassification", "BertModel", "T5ForConditionalGeneration"
QUERY, TEXT = "Where is the rope?", "There was a rope on the deck."


def loaded(folder, architecture):
    network = getattr(transformers, architecture).from_pretrained(folder).requires_grad_(False)
    return transformers.AutoTokenizer.from_pretrained(folder), network


def test_a_cross_encoder_gives_its_logit_and_a_bi_encoder_the_cosine(small_encoder):
    tokenizer, network = loaded(cross := small_encoder(CROSS), CROSS)
    logit = network(**tokenizer(QUERY, TEXT, return_tensors="pt")).logits.item()
    assert Client(LanguageModel(path=cross)).relevance([(QUERY, TEXT)]) == [pytest.approx(logit, abs=1e-5)]
    tokenizer, network = loaded(bare := small_encoder(BARE), BARE)
    means = [network(**tokenizer(each, return_tensors="pt")).last_hidden_state.mean(1) for each in (QUERY, TEXT)]
    found = Client(LanguageModel(path=bare)).relevance([(QUERY, TEXT), (TEXT, TEXT)])
    assert found == pytest.approx([torch.cosine_similarity(*means).item(), 1], abs=1e-5)


@pytest.mark.parametrize("architecture", [CROSS, BARE])
def test_the_end_of_a_long_text_counts(small_encoder, architecture):
    client = Client(LanguageModel(path=small_encoder(architecture), context_tokens=32))
    endings = [f"{TEXT} " * 8 + f"{word} " * 30 for word in ("rope", "Where", "is", "the", "ship", "?", "a", "on")]
    assert len(set(client.relevance([(QUERY, each) for each in endings]))) > 1


def test_a_query_that_fills_the_context_gets_no_score(small_encoder):
    client = Client(LanguageModel(path=small_encoder(CROSS), context_tokens=32))
    found = [client.relevance([("a " * count + "a", TEXT * 9)])[0] for count in range(40)]
    assert found[0] is not None
    assert found[-1] is None


def test_a_scorer_refuses_to_write_and_a_classifier_to_score(small_encoder, small_model):
    with pytest.raises(InputError, match="cannot write"):
        Client(LanguageModel(path=small_encoder(CROSS))).ask([Prompt.of(QUERY, 5)])
    with pytest.raises(InputError, match="gives 3 scores"):
        Client(LanguageModel(path=small_encoder(CROSS, num_labels=3))).relevance([(QUERY, TEXT)])
    assert not any(Client(LanguageModel(path=path)).scores for path in (small_model("gpt2").path, small_encoder(T5)))


@pytest.mark.parametrize("batch", [1, 3])
def test_t5_says_what_transformers_does(small_encoder, batch):
    tokenizer, network = loaded(folder := small_encoder(T5), T5)
    texts = [QUERY, TEXT, f"{TEXT} {QUERY}"]
    expected = [network.generate(**tokenizer(each, return_tensors="pt"), max_new_tokens=5)[0, 1:] for each in texts]
    replies = Client(LanguageModel(path=folder, batch_size=batch)).ask([Prompt.of(each, 5) for each in texts])
    assert [each.text for each in replies] == [tokenizer.decode(each, skip_special_tokens=True) for each in expected]


def test_a_long_prompt_does_not_pad_the_short_ones(small_encoder, monkeypatch):
    shapes, generate = [], transformers.T5ForConditionalGeneration.generate

    def noting(self, **given):
        shapes.append(len(given["input_ids"]))
        return generate(self, **given)

    monkeypatch.setattr(transformers.T5ForConditionalGeneration, "generate", noting)
    Client(LanguageModel(path=small_encoder(T5), batch_size=3)).ask(
        [Prompt.of(each, 2) for each in (QUERY, TEXT * 40, TEXT)]
    )
    assert shapes == [2, 1]


def test_another_precision_is_another_model(small_encoder, tmp_path):
    found = [
        Client(LanguageModel(path=small_encoder(CROSS), precision=each), cache=tmp_path).relevance([(QUERY, TEXT)])[0]
        for each in (None, "bfloat16")
    ]
    assert 0 < abs(found[0] - found[1]) < 0.1


@pytest.mark.parametrize(
    ("text", "said"), [("**Yes**, it is", True), ("<think>yes</think>No.", False), ("Nothing, eyes", None)]
)
def test_verdicts(text, said):
    assert verdict(Reply(text, 1, 1, "stop")) is said


def test_the_budget_is_said_and_then_set_beside_the_calls(serve, tmp_path):
    lines = []
    with serve(lambda request: "two words") as server:
        model = LanguageModel(name="m", endpoint=server.url, prompt_price=1e6, reply_price=0)
        announce(tmp_path, [Allowance(model.label, *each) for each in (("a", 2), ("b", 3), ("c", 0))], lines.append)
        with metered(Context(tmp_path), ()) as connect:
            for text in ("one", "another one"):
                connect(model).ask([Prompt.of(text, 5)])
    assert lines == ["m at 127.0.0.1: at most 5 calls (a 2, b 3)"]
    (row,) = calls_table(tmp_path, [tmp_path])
    assert [row[name] for name in ("Most calls", "Calls", "Tokens", "Cost")] == ["5", "2", "7", "3"]
