import json

import gymnasium
import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch

from studyline.errors import InputError
from studyline.pictures import as_png
from studyline.sources.lerobot import LeRobot
from studyline.sources.videos import write_video
from studyline.studies.e0.data import reading
from studyline.studies.e0.data.environments import make, succeeded
from studyline.studies.e0.data.episodes import Episodes, suite
from studyline.studies.e0.data.pusht import PushT, mirrored, placed
from studyline.studies.e0.data.reading import store_demonstrations
from studyline.studies.e0.method.tokens import decoded, quantised
from studyline.studies.e0.settings import WORLDS, Environment, Files, Split

LENGTHS, CAMERA, SPLIT = [5, 7, 6] * 5, "observation.images.top", Split(validation=0.2, test=0.2)
TASKS = ["open it", "=close it"]


def write_data_set(folder, version, pictures="video", index_name=None):
    """Each step's state, action and brightness tell its episode and its frame."""
    for name in (
        "meta/episodes/chunk-000",
        "data/chunk-000",
        f"videos/{CAMERA}/chunk-000",
        f"videos/chunk-000/{CAMERA}",
    ):
        (folder / name).mkdir(parents=True)
    steps = [(episode, frame) for episode, length in enumerate(LENGTHS) for frame in range(length)]
    frames = np.array([np.full((24, 32, 3), 10 * episode + 15 * frame) for episode, frame in steps], np.uint8)
    rows = pl.DataFrame(steps, ["episode_index", "frame_index"], orient="row").with_columns(
        pl.concat_list("episode_index", "frame_index").cast(pl.Array(pl.Float32, 2)).alias("observation.state"),
        action=pl.col("frame_index").cast(pl.Float32),
        timestamp=(pl.col("frame_index") / 30).cast(pl.Float32),
        task_index=pl.col("episode_index") % 2,
    )
    if pictures == "image":
        rows = rows.with_columns(pl.Series(CAMERA, [{"bytes": as_png(each), "path": "a.png"} for each in frames]))
    kinds = {"observation.state": "float32", "action": "float32", CAMERA: pictures}
    info = {"codebase_version": version, "fps": 30, "total_frames": len(steps), "total_episodes": len(LENGTHS)}
    info |= {"chunks_size": 1000, "features": {name: {"dtype": kind} for name, kind in kinds.items()}}
    if version == "v3.0":
        info["video_path"] = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
        rows.write_parquet(folder / "data/chunk-000/file-000.parquet")
        write_video(folder / f"videos/{CAMERA}/chunk-000/file-000.mp4", frames, 30)
        pd.DataFrame({"task_index": [0, 1]}, pd.Index(TASKS, name=index_name)).to_parquet(folder / "meta/tasks.parquet")
        places = {"chunk_index": 0, "file_index": 0, "from_timestamp": np.cumsum([0, *LENGTHS[:-1]]) / 30}
        table = {"episode_index": range(len(LENGTHS))} | {
            f"videos/{CAMERA}/{key}": each for key, each in places.items()
        }
        pl.DataFrame(table).write_parquet(folder / "meta/episodes/chunk-000/file-000.parquet")
    else:
        info["video_path"] = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
        pl.DataFrame({"task_index": [0, 1], "task": TASKS}).write_ndjson(folder / "meta/tasks.jsonl")
        for episode in range(len(LENGTHS)):
            own, name = (rows["episode_index"] == episode), f"episode_{episode:06d}"
            rows.filter(own).write_parquet(folder / f"data/chunk-000/{name}.parquet")
            write_video(folder / f"videos/chunk-000/{CAMERA}/{name}.mp4", frames[own.to_numpy()], 30)
    (folder / "meta/info.json").write_text(json.dumps(info))
    return folder


def stored(tmp_path, path, split=SPLIT, **keys):
    (tmp_path / "stored").mkdir(exist_ok=True)
    store_demonstrations(tmp_path / "stored", Files(path=path, **{"side": 16} | keys), split)
    return Episodes.load(tmp_path / "stored")


@pytest.mark.parametrize(
    "kind", [("v2.0",), ("v2.1", "image"), ("v3.0",), ("v3.0", "video", "task"), ("v3.0", "image")], ids=str
)
def test_every_layout_of_lerobot_gives_each_step_its_own_frame_and_task(kind, tmp_path):
    episodes = stored(tmp_path, write_data_set(tmp_path / "set", *kind))
    episode, frame = episodes.states.T
    assert episodes.table["length"].to_list() == LENGTHS
    assert (episodes.actions[:, 0] == frame).all()
    assert episodes.images.mean((1, 2, 3, 4)) == pytest.approx(10 * episode + 15 * frame, abs=3)
    assert [episodes.layout.instructions[each] for each in episodes.instructions] == [
        TASKS[int(e) % 2] for e in episode
    ]
    assert suite(episodes).faults() == []


def test_splits_are_by_episode_and_no_chunk_or_history_leaves_one(tmp_path):
    episodes = stored(tmp_path, write_data_set(tmp_path / "set", "v3.0"), cameras=[])
    owners = [set(episodes.states[episodes.rows(part), 0]) for part in ("training", "validation", "test")]
    assert all(owners)
    assert sum(map(len, owners)) == len(LENGTHS)
    rows = np.arange(sum(LENGTHS))
    around = episodes.states[episodes.around(rows, range(-3, 9))]
    assert (around[..., 0] == episodes.states[:, :1]).all()
    assert around[6, :, 1].tolist() == [0, 0, 0, 1, 2, 3, 4, 5, 6, 6, 6, 6]


@pytest.mark.parametrize("version", ["v2.1", "v3.0"])
@pytest.mark.parametrize("damage", ["absent", "empty", "cut", "pointer"])
@pytest.mark.parametrize("pattern", ["meta/info.json", "meta/tasks.*", "data/*/*", "videos/**/*.mp4"])
def test_a_damaged_file_is_named(version, damage, pattern, tmp_path):
    folder = write_data_set(tmp_path / "set", version)
    for file in folder.glob(pattern):
        whole = file.read_bytes()
        file.write_bytes({"cut": whole[: len(whole) * 2 // 3], "pointer": b"version git-lfs\n"}.get(damage, b""))
        if damage == "absent":
            file.unlink()
    with pytest.raises(InputError, match=pattern.split("/")[0]):
        stored(tmp_path, folder)


def test_mistakes_in_a_data_set_are_named(tmp_path, monkeypatch):
    folder = write_data_set(tmp_path / "set", "v3.0")
    with pytest.raises(InputError, match=r"Did you mean 'observation\.images\.top'"):
        stored(tmp_path, folder, cameras="observation.image.top")
    with pytest.raises(InputError, match="Give the folder set in it"):
        LeRobot(tmp_path)
    rows = pl.read_parquet(file := folder / "data/chunk-000/file-000.parquet")
    rows.write_parquet(file.with_name("file-000 copy.parquet"))
    assert "each episode in one file" in suite(stored(tmp_path, folder, cameras=[])).faults()[0][1]
    rows.filter(pl.col("frame_index") != 2).write_parquet(file)
    with pytest.raises(InputError, match="episode 0: a frame is missing"):
        stored(tmp_path, folder, cameras=[])
    info = json.loads((folder / "meta/info.json").read_text())
    (folder / "meta/info.json").write_text(json.dumps(info | {"video_path": "../a.mp4"}))
    with pytest.raises(InputError, match="outside its folder"):
        stored(tmp_path, folder)
    monkeypatch.setattr(reading, "MOST_STEPS", 10)
    with pytest.raises(InputError, match="more than 10 steps"):
        stored(tmp_path, folder, cameras=[])


def test_other_names_are_found_and_depth_maps_are_left_out(tmp_path):
    folder, names = write_data_set(tmp_path / "set", "v3.0"), {"observation.state": "state", "action": "actions"}
    pl.read_parquet(file := folder / "data/chunk-000/file-000.parquet").rename(names).write_parquet(file)
    info = json.loads((folder / "meta/info.json").read_text())
    info["features"] = {names.get(name, name): each for name, each in info["features"].items()}
    info["features"]["depth"] = {"dtype": "video", "info": {"is_depth_map": True}}
    (folder / "meta/info.json").write_text(json.dumps(info))
    layout = stored(tmp_path, folder).layout
    assert (layout.state, layout.cameras, layout.action) == ({"state": 2}, (CAMERA,), 1)
    assert stored(tmp_path, folder, state=[], action=["state", "actions"]).layout.action == 3
    with pytest.raises(InputError, match="depth map"):
        stored(tmp_path, folder, cameras="depth")


def test_a_partial_download_is_read_as_far_as_it_goes(tmp_path):
    folder = write_data_set(tmp_path / "set", "v2.1")
    next(folder.glob("videos/**/episode_000003.mp4")).unlink()
    store_demonstrations(tmp_path, Files(path=folder, side=16), SPLIT, (warnings := []).append)
    assert (Episodes.load(tmp_path).table.height, len(warnings)) == (14, 1)


@pytest.mark.parametrize(("count", "expected"), [(3, (1, 1, 1)), (50, (43, 2, 5))])
def test_few_episodes_fill_every_part(count, expected):
    parts = list(reading.parts_of(list(map(str, range(count))), Split()).values())
    assert tuple(map(parts.count, ("training", "validation", "test"))) == expected


@pytest.mark.parametrize("arrays", [{}, {"state": np.zeros((4, 3)), "action": np.zeros((4, 2)), "episode_ends": [4]}])
def test_another_npz_is_refused(arrays, tmp_path):
    np.savez(tmp_path / "other.npz", **arrays)
    with pytest.raises(InputError, match="episode_ends"):
        PushT(tmp_path / "other.npz")


@pytest.fixture(scope="module")
def human_file(open_data):
    return open_data / "vision_control/pusht/pusht_human_186.npz"


def replayed(episode):
    world = gymnasium.make(WORLDS["pusht"]["id"]).unwrapped
    placed(world, episode.vectors["state"][0])
    steps = [world.step(action) for action in episode.vectors["action"]]
    return np.array([step[0] for step in steps]), max(step[1] for step in steps)


def test_the_human_episodes_replay_exactly_and_so_do_their_mirrors(human_file):
    episodes, best = list(PushT(human_file).episodes(["state", "action"], [], 16)), []
    assert (len(episodes), sum(len(each.instructions) for each in episodes)) == (186, 22_972)
    for episode in episodes[:20]:
        states, reward = replayed(episode)
        astray = np.abs(states[:-1, :4] - episode.vectors["state"][1:, :4]).max()
        best.append((reward, replayed(mirrored(episode))[1], astray))
    own, mirrors, astray = np.array(best).T
    assert (astray < 0.01).sum() >= 16  # the others begin in a collision, whose impulse the file does not hold
    assert 0.95 * own.mean() == pytest.approx(0.898, abs=0.005)  # the reward is the coverage over 0.95
    assert np.median(np.abs(own - mirrors)) < 0.001


def test_512_unit_bins_hold_the_human_actions(human_file):
    actions = torch.from_numpy(np.load(human_file)["action"]).double()
    assert torch.equal((decoded(quantised((actions + 0.5) / 256 - 1, 512), 512).double() + 1) * 256 - 0.5, actions)


def test_only_training_episodes_are_mirrored_and_their_images_with_them(human_file, tmp_path):
    table = stored(tmp_path, human_file, Split(), mirror=True).table
    assert table.filter(copy=True)["name"].to_list() == table.filter(copy=False, part="training")["name"].to_list()
    episode = next(PushT(human_file).episodes(["state"], ["pixels"], 96))
    image, state = mirrored(episode).images["pixels"][50], mirrored(episode).vectors["state"][50]
    drawn = placed(gymnasium.make(WORLDS["pusht"]["id"], obs_type="pixels").unwrapped, state).astype(int)
    assert np.abs(drawn - image).mean() < np.abs(drawn - episode.images["pixels"][50]).mean() / 2


@pytest.mark.parametrize("name", ["errands", "metaworld"])
def test_the_experts_succeed_and_seeds_fix_the_scene(name):
    environment = Environment.model_validate(name)
    for task in environment.tasks:
        world = make(environment, task)
        first, other, again = (str(world.reset(seed=seed)[0]) for seed in (1, 2, 1))
        assert first == again
        assert first != other or "plate" in task.instruction  # only its hidden goal moves
        ended = cut_off = False
        while not (ended or cut_off):
            _, _, ended, cut_off, info = world.step(world.unwrapped.expert())
        assert succeeded(info), task
