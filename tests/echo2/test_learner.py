from dataclasses import replace

import pytest
import safetensors.torch
import torch

from studyline.errors import InputError
from studyline.kept import Kept
from studyline.learning import fit
from studyline.settings import Compute
from studyline.studies.echo2 import TrainedModel
from studyline.studies.echo2.data.prompts import Prompt
from studyline.studies.echo2.method import grpo
from studyline.studies.echo2.method.learner import Course
from studyline.studies.echo2.method.model import save_model
from studyline.studies.echo2.method.rewards import Scorer
from studyline.studies.echo2.method.rollouts import Recipe, job_at
from studyline.studies.echo2.method.supplies import OwnRollouts
from studyline.studies.echo2.settings import Adapter, Sampling, Training, Wording

PROMPTS = [Prompt(f"row {each}", str(each), {}, [5, 6, 10 + each]) for each in range(7)]
COUNT = "def reward(prompts, completions):\n    return [text.count('e') for text in completions]"
FAILS = "def reward(prompts, completions):\n    return [text.count('e') / int(prompts[0]) for text in completions]"


@pytest.fixture
def course(small_model):
    def make(source=COUNT, tolerated=0, **training):
        scorer = Scorer("reward", "mine.py", source, tolerated_failures=tolerated)
        recipe = Recipe(small_model(), Adapter(rank=2), Sampling(group=4, tokens=3), scorer)
        plan = Training(**{"steps": 4, "prompts": 2, "learning_rate": 0.02, "milestones": 2} | training)
        return Course(recipe, PROMPTS, plan, 0, Compute())

    return make


def weights(run):
    return torch.cat(
        [each.flatten() for _, each in sorted(safetensors.torch.load(max(run.snapshots.items())[1]).items())]
    )


def test_advantages_and_the_clipped_loss():
    gains = grpo.advantages(torch.tensor([[1.0, 0, 0, 0], [3, 3, 3, 3]]))
    assert gains.flatten().tolist() == pytest.approx([0.75 / 0.5001, *[-0.25 / 0.5001] * 3, 0, 0, 0, 0])
    ratios, signs = torch.tensor([1.5, 1.5, 0.5, 0.5, 1.1], requires_grad=True), torch.tensor([1.0, -1, 1, -1, 1])
    (losses := grpo.clipped_loss(ratios, signs, 0.2)).sum().backward()
    assert losses.tolist() == pytest.approx([-1.2, 1.5, -0.5, 0.8, -1.1])
    assert (ratios.grad == 0).tolist() == grpo.is_clipped(ratios, signs, 0.2).tolist() == [1, 0, 0, 1, 0]


def test_jobs_go_through_every_prompt_before_any_comes_again():
    seen = [each.text for number in range(7) for each in job_at(number, PROMPTS, 2, seed=0).prompts]
    assert sorted(seen[:7]) == sorted(seen[7:]) == list("0123456")
    assert seen[:7] != seen[7:]


def test_the_ratio_is_1_at_zero_staleness_and_otherwise_to_the_generating_policy(course):
    class Shifted(OwnRollouts):
        def take(self):
            shift = torch.tensor(2.0).log().item()
            return [
                replace(each, log_probabilities=[[score - shift for score in own] for own in each.log_probabilities])
                for each in super().take()
            ]

    assert all(each.deviation < 1e-4 and not each.clipped for each in course().train(OwnRollouts()).record.updates)
    assert all(
        each.deviation == pytest.approx(1, abs=1e-3) and each.clipped
        for each in course().train(Shifted()).record.updates
    )


def test_a_step_moves_towards_the_rewarded_completions(course):
    class Noted(OwnRollouts):
        def take(self):
            self.groups = super().take()
            return self.groups

    own, supply = course(steps=1, learning_rate=1e-4), Noted()
    snapshot, policy = own.train(supply).snapshots[1], own.recipe.policy(Compute())
    policy.install(snapshot)
    change = sum(
        gain * (policy.log_probabilities([group.prompt], [tokens]).sum().item() - sum(before))
        for group in supply.groups
        for gain, tokens, before in zip(
            grpo.advantages(torch.tensor(group.rewards)), group.completions, group.log_probabilities, strict=True
        )
    )
    assert change > 0.01


def test_the_size_of_a_pass_changes_nothing_and_the_divergence_does(course):
    whole, parts, held = (course(**each).train(OwnRollouts()) for each in ({}, {"rollouts_per_pass": 3}, {"kl": 1}))
    torch.testing.assert_close(weights(parts), weights(whole), atol=1e-3, rtol=0)
    assert (weights(held) - weights(whole)).abs().max() > 0.01


def test_a_failing_reward_stops_the_run_unless_it_is_tolerated(course):
    with pytest.raises(InputError, match=r"row 0: .* mine.py, line 2: ZeroDivisionError.*tolerated_failures"):
        course(FAILS).train(OwnRollouts())
    assert sum(each.failures for each in course(FAILS, 5, steps=7).train(OwnRollouts()).record.updates) == 2


def test_an_interrupted_training_goes_on_to_the_same_weights(course, tmp_path, monkeypatch):
    class Stopping(OwnRollouts):
        stop_at, taken = None, 0

        def take(self):
            if self.taken == self.stop_at:
                raise InterruptedError
            self.taken += 1
            return super().take()

    monkeypatch.setattr(fit, "_CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(fit, "_WORK_PER_SAVE", 0)
    first, second = Stopping(), Stopping()
    first.stop_at = 3
    with pytest.raises(InterruptedError):
        course().train(first, Kept(tmp_path))
    resumed = course().train(second, Kept(tmp_path))
    assert (second.taken, len(resumed.record.updates)) == (1, 4)
    assert resumed.snapshots == course().train(OwnRollouts()).snapshots
    assert course().train(OwnRollouts(), Kept(tmp_path)).snapshots == resumed.snapshots


def test_peft_loads_the_result(course, tmp_path):
    import peft
    import transformers

    own, wording = course(learning_rate=0.1), Wording(template="Say: {prompt}")
    own.store(tmp_path, OwnRollouts(), Kept())
    save_model(tmp_path / "model", tmp_path, own.recipe.pretrained, own.recipe.adapter, own.recipe.sampling, wording)
    folder, texts = own.recipe.pretrained.path, ["The kettle was here", "A rope"]
    model = peft.PeftModel.from_pretrained(
        transformers.AutoModelForCausalLM.from_pretrained(folder), tmp_path / "model"
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)

    def written():
        prompts = [tokenizer(f"Say: {text}", return_tensors="pt").input_ids for text in texts]
        return [
            tokenizer.decode(model.generate(input_ids=each, max_new_tokens=3)[0, each.shape[1] :]) for each in prompts
        ]

    trained = written()
    with model.disable_adapter():
        assert TrainedModel.load(tmp_path / "model").complete(texts) == trained != written()
