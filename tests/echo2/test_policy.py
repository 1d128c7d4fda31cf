from collections import Counter

import pytest
import torch

from studyline.studies.echo2.method.policy import Policy
from studyline.studies.echo2.settings import Adapter, Sampling

PROMPTS = [[5, 6, 7, 8, 9, 10], [5, 6, 7, 8, 9, 10], [5, 6, 11], [5, 6, 7, 12, 13]]


def adapted(decoder, **sampling):
    torch.manual_seed(0)
    policy = Policy(decoder, Adapter(rank=2), Sampling(**{"tokens": 5} | sampling)).double()  # or rounding would show
    for weight in (each for each in policy.parameters() if each.requires_grad):
        weight.data.normal_(0, 0.02)
    return policy


def plainly(policy, prompt, completion):
    logits = policy.decoder.network(torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]
    return (logits / policy.sampling.temperature).log_softmax(-1)[range(len(completion)), completion]


def test_sharing_prompts_changes_no_probability_or_gradient(any_decoder):
    policy, completions = adapted(any_decoder, temperature=0.7), [[20, 21, 22], [23], [24, 25], [26, 27, 28, 29]]
    weights = [each for each in policy.parameters() if each.requires_grad]
    shared = policy.log_probabilities(PROMPTS, completions)
    plain = torch.cat([plainly(policy, *pair) for pair in zip(PROMPTS, completions, strict=True)])
    torch.testing.assert_close(shared, plain.float(), atol=1e-3, rtol=1e-4)
    ours, theirs = (
        torch.cat([each.flatten() for each in torch.autograd.grad(own.sum(), weights)]) for own in (shared, plain)
    )
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_a_sample_carries_its_own_log_probabilities_also_when_others_end_early(any_decoder):
    policy = adapted(any_decoder, stop=("e",), temperature=1.3)
    drawn = policy.sample(PROMPTS * 3, 1)
    assert len({len(each.tokens) for each in drawn}) > 1
    assert drawn == policy.sample(PROMPTS * 3, 1) != policy.sample(PROMPTS * 3, 2)
    for prompt, each in zip(PROMPTS * 3, drawn, strict=True):
        assert each.log_probabilities == pytest.approx(plainly(policy, prompt, each.tokens).tolist(), abs=1e-3)
        assert each.text == any_decoder.tokens.decode(each.tokens).partition("e")[0]
        assert "e" not in any_decoder.tokens.decode(each.tokens[:-1])


def test_greedy_is_that_of_transformers(decoder):
    policy = adapted(decoder)
    for prompt, each in zip(PROMPTS, policy.sample(PROMPTS), strict=True):
        written = policy.lora.generate(input_ids=torch.tensor([prompt]), max_new_tokens=5, do_sample=False)
        assert each.tokens == written[0, len(prompt) :].tolist()


@pytest.mark.parametrize("decoder", ["llama"], indirect=True)
def test_tokens_are_drawn_by_their_probabilities(decoder):
    policy = adapted(decoder, tokens=1, temperature=0.3)
    drawn = Counter((each.tokens[0], each.log_probabilities[0]) for each in policy.sample(PROMPTS[:1] * 4000, 0))
    for (_, score), count in drawn.most_common(3):
        assert count / 4000 == pytest.approx(torch.tensor(score).exp().item(), abs=0.025)


@pytest.mark.parametrize("decoder", ["llama"], indirect=True)
def test_jobs_that_are_drawn_together_get_what_each_would_alone(decoder):
    policy = adapted(decoder)
    apart = policy.sample(PROMPTS[:2], 1) + policy.sample(PROMPTS[2:], 2)
    assert [each.tokens for each in policy.sample(PROMPTS, 1, 2)] == [each.tokens for each in apart]
