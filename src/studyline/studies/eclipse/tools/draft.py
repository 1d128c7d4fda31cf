"""A pipeline for a user's data set, or for their mesh."""

import os
from pathlib import Path, PurePosixPath

import polars as pl

from studyline.errors import InputError
from studyline.settings import parse
from studyline.sources.pose.datasets import read_pose_data
from studyline.sources.pose.labels import TRAIN, VALIDATION
from studyline.sources.pose.manifest import read_manifest
from studyline.sources.pose.settings import RELIT, LabelFormat, PoseFolder
from studyline.studies.eclipse.data.splits import is_target, with_splits
from studyline.studies.eclipse.settings import MESH_SUFFIXES, Rendering, Training
from studyline.yaml_files import key_lines

_TRAINING = """\
methods: [{methods}]
training:
  steps_per_epoch: {steps}     # with a GPU, replace this section by `preset: paper` and `compute: {{device: cuda}}`
# predictions: {{mine: predictions.csv}}   # from your own estimator; with `methods: []`, nothing is trained
"""
_NO_TRAINING = """\
methods: []                # training needs {lacks}
predictions:               # from your own estimator: filename, qw, qx, qy, qz, tx, ty, tz
  mine: data/raw/predictions.csv
"""
_RENDER = """\
render:                    # all that it makes is simulated
{keys}
  training_images: 3000
  trajectories: 14         # each is flown under four lightings
  # camera: camera.json    # by default, SPEED+'s
  # keypoints: keypoints.csv   # in the mesh's own units; by default, 11 of its corners
"""
_DATASET = """\
datasets:
  {name}:                  # {layout}, with {images:,} images
{keys}
"""


def draft_pipeline(workspace: Path, data: Path, written_as: str, options: dict[str, object]) -> str:
    head = "study: eclipse\nseed: 0\n"
    if data.suffix.lower() in MESH_SUFFIXES:
        return head + _for_mesh(data, written_as, options)
    root, keys = data, dict(options)
    if data.is_file():
        root = _holding(
            data, parse(LabelFormat, {key: keys[key] for key in keys.keys() & LabelFormat.model_fields}, "--read")
        )
        keys["manifest"] = data.relative_to(root).as_posix()
    if workspace.resolve().is_relative_to(root.resolve()):
        raise InputError(
            f"{written_as}: its images share a folder with the workspace. Move them into one in data/raw/."
        )
    source = parse(PoseFolder, keys | {"path": root}, "--read", workspace)
    found, shown = read_pose_data(source), PurePosixPath(written_as)
    frames = with_splits(found.frames, source, trains=True, seed=0).with_columns(dataset=pl.lit(written_as))
    keys = {"path": os.path.normpath(shown / os.path.relpath(root, data))} | keys
    needs = {
        "images whose domain is synthetic or whose split is train": TRAIN in frames["split"],
        "keypoints.csv": found.keypoints is not None,
        "camera.json": bool(found.cameras),
    }
    name = found.layout.lower().replace("+", "_plus").replace("manifest", "images")
    text = head + _DATASET.format(name=name, layout=found.layout, images=frames.height, keys=key_lines(keys, 4))
    text += "".join(f"    # {key}: FILE  # without it, {what} will be used\n" for key, what in found.assumed.items())
    if lacks := [what for what, is_there in needs.items() if not is_there]:
        return text + _NO_TRAINING.format(lacks=", and ".join(lacks))
    if VALIDATION not in found.frames["split"] and "validation_share" not in keys:
        text += "    validation_share: 0.2  # of the test set, for adapting and choosing; 0 scores all of it\n"
    return text + _training(RELIT in frames["domain"], bool(frames.filter(is_target()).height))


def _for_mesh(mesh: Path, written_as: str, options: dict[str, object]) -> str:
    from studyline.studies.eclipse.data.rendering.meshes import craft_of

    craft = craft_of(parse(Rendering, options | {"mesh": mesh}, "--read"))
    keys = key_lines({"mesh": written_as} | options, 2)
    if "size_m" not in options:
        side = (craft.hull.max(0) - craft.hull.min(0)).max()
        keys += f"\n  size_m: {side:.4g}           # the mesh's longest side; correct it if that is not in metres"
    return _RENDER.format(keys=keys) + _training(relit=True, targets=True)


def _training(relit: bool, targets: bool) -> str:
    methods = ["plain", "photometric", *["lighting_randomisation"] * relit, *["adaptation"] * targets]
    return _TRAINING.format(methods=", ".join(methods), steps=Training().steps_per_epoch)


def _holding(manifest: Path, form: LabelFormat) -> Path:
    """The smallest folder with the manifest and its images."""
    images = (os.path.normpath(manifest.parent / image) for image in read_manifest(manifest, form)["image"])
    return Path(os.path.commonpath([manifest.parent, *images]))
