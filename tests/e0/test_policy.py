import shutil
from dataclasses import replace
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from studyline.errors import InputError
from studyline.pictures import squared
from studyline.studies.e0 import Policy
from studyline.studies.e0.data.environments import make, renamed
from studyline.studies.e0.data.episodes import Layout
from studyline.studies.e0.evaluation.closed_loop import Conditions, refuse_mismatch, roll_out
from studyline.studies.e0.method.frames import Frames, refuse_absent_columns
from studyline.studies.e0.method.heads import HEADS
from studyline.studies.e0.method.nearest import Nearest
from studyline.studies.e0.method.policy import save_policy
from studyline.studies.e0.method.training import chunks_at, seen_at
from studyline.studies.e0.method.viewpoint import turned_view
from studyline.studies.e0.settings import Actions, Environment, Observation, Sampling

ERRANDS, SAMPLING = Environment.model_validate("errands"), Sampling(execute=2)
PLANAR = Layout({"state": 5}, (), 16, 2, ("",))


@pytest.fixture(scope="module")
def network(errands, briefly):
    return briefly(errands)


@pytest.fixture
def observation():
    return make(ERRANDS, ERRANDS.tasks[0]).reset(seed=0)[0]


def first_actions(policy, observation, instruction="go to the red disc", count=2, seed=0):
    policy.reset(instruction, seed)
    return np.array([policy.act(observation) for _ in range(count)])


@pytest.mark.parametrize("kind", HEADS)
def test_a_saved_policy_acts_as_it_did(kind, errands, briefly, observation, tmp_path):
    network = briefly(errands, kind)
    save_policy(tmp_path, network, SAMPLING)
    loaded = Policy.load(str(tmp_path))
    found = first_actions(loaded, observation, count=5)
    assert found.shape == (5, 2)
    assert (found == first_actions(Policy(network, SAMPLING), observation, count=5)).all()
    assert (found == first_actions(loaded, observation, count=5)).all()


def test_actions_depend_on_state_image_words_and_offset(errands, briefly, observation):
    policy = Policy(briefly(errands, "regression"), SAMPLING)
    usual = first_actions(policy, observation)
    image = observation["observation.images.top"]
    changes = {"observation.state": [0.5, 0.5], "observation.images.top": image[::-1], "camera_offset": (3, 0)}
    for key, value in (changes | {"task": "go to the blue disc"}).items():
        assert (first_actions(policy, observation | {key: value}) != usual).any(), key


def test_act_is_what_the_evaluation_scores(network):
    environment = ERRANDS.model_copy(update={"steps": 9})
    (rollout,) = roll_out(network, environment, Conditions(SAMPLING), range(7, 8), 3, filmed=1)
    world, policy = make(environment, environment.tasks[0], filmed=True), Policy(network, SAMPLING)
    policy.reset(environment.tasks[0].instruction, 3)
    observation, _ = world.reset(seed=7)
    for _ in rollout.rewards:
        observation, *_ = world.step(policy.act(observation))
    assert (squared(world.render(), 160) == rollout.frames[-1]).all()
    assert (rollout.frames[0] != rollout.frames[-1]).any()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"observation.state": [0, 0, 0]}, "expected 2 finite"),
        ({"observation.state": [0, np.nan]}, "expected 2 finite"),
        ({"observation.images.top": np.zeros((3, 8, 8), np.float32)}, "height × width × 3 bytes"),
        ({"task": None}, "several tasks"),
    ],
)
def test_a_faulty_observation_is_refused(network, observation, change, cause):
    with pytest.raises(InputError, match=cause):
        first_actions(Policy(network, SAMPLING), observation | change)


def test_shuffling_gives_every_episode_another_tasks_words(network, monkeypatch):
    told, chunks = [], network.chunks
    monkeypatch.setattr(network, "chunks", lambda seen, *rest: told.append(seen.instructions) or chunks(seen, *rest))
    list(roll_out(network, ERRANDS.model_copy(update={"steps": 1}), Conditions(SAMPLING, shuffled=True), range(9), 0))
    own = [task.instruction for task in ERRANDS.tasks] * 3
    assert set(told[0]) == set(own)
    assert not any(each == other for each, other in zip(told[0], own, strict=True))


def test_any_gymnasium_environment_will_do(errands, briefly):
    layout = Layout({"observation.state": 3}, (), 16, 1, ("",))
    episodes = replace(
        errands,
        layout=layout,
        states=errands.states[:, [0, 1, 0]],
        actions=errands.actions[:, :1],
        instructions=0 * errands.instructions,
        images=errands.images[:, :0],
    )
    pendulum = Environment(id="Pendulum-v1", steps=5, score="return", together=2)
    refuse_mismatch(pendulum, layout)
    found = list(roll_out(briefly(episodes), pendulum, Conditions(SAMPLING), range(3), 0))
    assert [(each.seed, len(each.rewards), each.success) for each in found] == [(seed, 5, None) for seed in range(3)]
    with pytest.raises(InputError, match="is_success"):
        list(
            roll_out(
                briefly(episodes), pendulum.model_copy(update={"score": "success"}), Conditions(SAMPLING), range(1), 0
            )
        )


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ({"id": "Pendulumm-v1"}, "cannot be made"),
        ({"id": "absent_package:World-v0"}, "absent_package"),
        ({"id": "CartPole-v1"}, "continuous actions"),
        ({"id": "MountainCarContinuous-v0"}, "expected 3 finite"),
        ({"preset": "errands", "observation": {"state": "observation.stat"}}, "Did you mean"),
    ],
)
def test_an_environment_that_does_not_fit_is_refused(written, cause):
    with pytest.raises(InputError, match=cause):
        refuse_mismatch(Environment(**written), Layout({"state": 3}, (), 16, 1, ("",)))


def test_nested_observations_are_found():
    assert renamed({"sensors": {"top": 1}}, {"image": "sensors/top"})["image"] == 1


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.sampled_from([None, (2, 3, 4)]), st.sampled_from([(), (1,), (0, 1)]))
def test_chunks_come_back_from_their_frame(seed, pose, relative_to):
    torch.manual_seed(seed)
    frames = Frames(PLANAR, Observation(pose=pose), Actions(horizon=3, relative_to=relative_to, percentile=0))
    states, chunks = 100 * torch.randn(50, 2, 5), 100 * torch.randn(50, 3, 2)
    frames.fit(states, chunks)
    values = frames.normalised(chunks, states)
    assert (values.min(), values.max()) == (-1, 1)
    assert torch.allclose(frames.actions(values, states), chunks, atol=1e-3)


def test_an_angle_is_its_sine_and_cosine_and_a_rare_action_is_kept():
    frames = Frames(PLANAR, Observation(pose=(2, 3, 4)), Actions(horizon=1, percentile=5))
    states, chunks = torch.rand(100, 2, 5), torch.zeros(100, 1, 2)
    chunks[0, 0, 0] = 1
    frames.fit(states, chunks)
    around = states + torch.tensor([0, 0, 0, 0, 2 * torch.pi])
    assert torch.allclose(frames.features(states), frames.features(around), atol=1e-4)
    assert torch.equal(frames.actions(frames.normalised(chunks, states), states), chunks)
    with pytest.raises(InputError, match="no column 5"):
        refuse_absent_columns(PLANAR, Observation(pose=(3, 4, 5)), Actions())


def test_nearest_neighbour_replays_training_steps_of_the_same_task(errands, network):
    nearest, rows = Nearest(errands, network.design), errands.rows("training")[:40]
    seen = seen_at(errands, rows, 1)
    assert torch.equal(nearest.chunks(seen, SAMPLING, None), chunks_at(errands, rows, 4))
    other = errands.layout.instructions[2]
    allowed = [row for row in errands.rows("training") if errands.instructions[row] == 2]
    found = nearest.chunks(replace(seen, instructions=[f"{other.upper()}."] * 40), SAMPLING, None)
    assert (found[:, None] == chunks_at(errands, np.array(allowed), 4)).all((2, 3)).any(1).all()


def test_training_sees_no_held_out_step(errands, briefly, network):
    held_out = errands.per_step("part") != "training"
    changed = {name: np.array(getattr(errands, name)) for name in ("states", "actions", "images")}
    for values in changed.values():
        values[held_out] = 7
    other = briefly(replace(errands, **changed)).state_dict()
    assert all(torch.equal(each, other[name]) for name, each in network.state_dict().items())


def test_a_turned_camera_moves_a_point_as_a_pinhole_would():
    image = torch.zeros(101, 101, 3, dtype=torch.uint8)
    image[50, 50] = 255
    assert torch.equal(turned_view(image, torch.zeros(2)), image)
    shift = round(50.5 * np.tan(np.radians(10)) / np.tan(np.radians(30)))
    for offset, place in (((10.0, 0), (50, 50 - shift)), ((0, 10.0), (50 + shift, 50))):
        assert divmod(int(turned_view(image, torch.tensor(offset))[..., 0].argmax()), 101) == place


def small_tower(folder, kind):
    import transformers

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 8}
    config = {
        "vit": transformers.ViTConfig(image_size=32, patch_size=8, **sizes),
        "resnet": transformers.ResNetConfig(embedding_size=4, hidden_sizes=[8], depths=[1]),
        "siglip": transformers.SiglipConfig(
            text_config=sizes, vision_config=sizes | {"image_size": 32, "patch_size": 8}
        ),
    }[kind]
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return {"path": folder}


@pytest.mark.parametrize("kind", ["vit", "resnet", "siglip"])
def test_pretrained_encoders_are_named_and_stay_outside(kind, errands, briefly, small_encoder, observation, tmp_path):
    text = {"path": small_encoder("BertModel")}
    network = briefly(errands, "regression", vision=small_tower(tmp_path / "tower", kind), text=text)
    assert not [name for name in network.state_dict() if "frozen" in name]
    save_policy(tmp_path, network, SAMPLING)
    found = first_actions(Policy.load(tmp_path), observation)
    assert found == pytest.approx(first_actions(Policy(network, SAMPLING), observation), abs=1e-5)
    dark = observation | {"observation.images.top": observation["observation.images.top"] // 2}
    assert (found != first_actions(Policy.load(tmp_path), dark)).any()
    with pytest.raises(InputError, match="is no vision model"):
        briefly(errands, vision=text)
    shutil.rmtree(tmp_path / "tower")
    small_tower(tmp_path / "tower", kind)
    with pytest.raises(InputError, match="other weights"):
        Policy.load(tmp_path)


@pytest.mark.slow
def test_encoders_from_the_hub(errands, briefly, observation, tmp_path):
    network = briefly(
        errands, "regression", vision="facebook/dinov2-small", text="sentence-transformers/all-MiniLM-L6-v2"
    )
    save_policy(tmp_path, network, SAMPLING)
    policy = Policy.load(tmp_path)
    assert (first_actions(policy, observation) != first_actions(policy, observation, "find the blue one")).any()


def test_the_pages_adapter_and_loop_run(blocks, network, observation, tmp_path, monkeypatch):
    moves = []
    robot = SimpleNamespace(
        start=lambda seed: None,
        move=lambda action: moves.append(action) or len(moves) == 3,
        joints=lambda: [0, 0],
        picture=lambda: np.zeros((30, 40, 3), np.uint8),
    )
    adapter, loop = blocks("e0.md", "python")
    exec(adapter, {"open_robot": lambda task: robot})
    environment = Environment(id="MyRobot-v0", tasks=[{"instruction": "go", "options": {"task": "drawer"}}])
    refuse_mismatch(environment, network.layout, (warnings := []).append)
    assert (moves, len(warnings)) == ([], 1)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="Set `film` to false"):  # noqa: PT012
        patch.setattr(gymnasium.spec("MyRobot-v0").entry_point, "observe", lambda _: observation)
        patch.setattr(robot, "picture", lambda: 1 / 0)
        refuse_mismatch(environment, network.layout)
    (rollout,) = roll_out(network, environment, Conditions(SAMPLING), range(1), 0, filmed=1)
    assert (rollout.rewards, rollout.success) == ([0, 0, 1], True)
    (tmp_path / "data/arm/model").mkdir(parents=True)
    save_policy(tmp_path / "data/arm/model", network, SAMPLING)
    monkeypatch.chdir(tmp_path)
    exec(loop, {"environment": make(environment, environment.tasks[0])})
    assert len(moves) == 43
