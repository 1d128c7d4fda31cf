"""The rules that labels and images must meet."""

import numpy as np
import polars as pl

from studyline.errors import listing
from studyline.evidence.rules import Rule, Suite
from studyline.sources.pose.labels import TRAIN, UNLABELLED
from studyline.sources.pose.poses import POSE, POSITION, QUATERNION, norm
from studyline.studies.eclipse.data.frames import KEY, Frames
from studyline.studies.eclipse.settings import Checks

MOST_LIGHTINGS = 12
_FEWEST_PIXELS = 4
_SPLIT, _LIGHTING = pl.col("split"), pl.col("lighting")
_SCORED = ~_SPLIT.is_in([TRAIN, UNLABELLED])
_REPLAYED = _SCORED & pl.col("trajectory").is_not_null()
_DOMAIN = ("dataset", "domain", _REPLAYED.alias("replayed"))
_MOMENT = (*_DOMAIN, "trajectory", "frame")


def suites(frames: Frames, checks: Checks, restricted: bool) -> list[Suite]:
    """One for each data set or, where that has faults, for each of its label files, so that rows can be named."""
    found = []
    for (dataset,), rows in _measured(frames).partition_by("dataset", as_dict=True).items():
        whole = Suite(dataset, rows, _rules(rows, checks, restricted))
        files = rows.partition_by("source") if whole.faults() else []
        found += [
            Suite(f"{dataset}: {each['source'][0]}", each, _rules(each, checks, restricted)) for each in files
        ] or [whole]
    return found


def _measured(frames: Frames) -> pl.DataFrame:
    cameras = [
        (dataset, name, camera.width, camera.height, camera.focal[0])
        for dataset, described in frames.datasets.items()
        for name, camera in described.cameras.items()
    ]
    schema = {"dataset": pl.String, "camera": pl.String, "nu": pl.Int32, "nv": pl.Int32, "focal": pl.Float64}
    table = frames.table.join(
        pl.DataFrame(cameras, schema, orient="row"), ["dataset", "camera"], "left", maintain_order="left"
    )
    across = None if frames.keypoints is None else float(np.ptp(frames.keypoints, axis=0).max())
    unit = [pl.col(name) / norm(QUATERNION) for name in QUATERNION]
    alike = pl.sum_horizontal((part * part.first() for part in unit), ignore_nulls=False).abs().clip(0, 1)
    moved = pl.sum_horizontal((pl.col(name) - pl.col(name).first()) ** 2 for name in POSITION).sqrt() / norm(POSITION)
    attitude = pl.struct(pl.col(QUATERNION).abs().round(5))
    return table.with_columns(
        pose=pl.when(pl.all_horizontal(pl.col(POSE).is_not_null()) | (_SPLIT == UNLABELLED)).then(1),
        quaternion=norm(QUATERNION),
        position=(pl.col("focal") * pl.lit(across, pl.Float64) / norm(POSITION)).fill_nan(None),
        decoded=pl.col("width"),
        size=(pl.col("width") - pl.col("nu")).abs() + (pl.col("height") - pl.col("nv")).abs(),
        listed=pl.len().over(KEY),
        lightings=pl.when(_SCORED).then(_LIGHTING.n_unique().over("dataset", "domain", _SCORED)),
        lacking=pl.when(_REPLAYED).then(_LIGHTING.n_unique().over(_DOMAIN) - _LIGHTING.n_unique().over(_MOMENT)),
        repeats=pl.when(_REPLAYED).then(pl.len().over(*_MOMENT, "lighting")),
        lacks=pl.when(_REPLAYED).then(
            _LIGHTING.unique().implode().over(_DOMAIN).list.set_difference(_LIGHTING.implode().over(_MOMENT))
        ),
        turned=pl.when(_REPLAYED).then((2 * alike.arccos().degrees()).fill_nan(None).max().over(_MOMENT)),
        moved=pl.when(_REPLAYED).then(1000 * moved.fill_nan(None).max().over(_MOMENT)),
        splits=pl.when(pl.col("trajectory").is_not_null()).then(
            _SPLIT.filter(_SPLIT != UNLABELLED).n_unique().over("dataset", "domain", "trajectory")
        ),
        trained=pl.when(_SCORED).then(attitude.is_in(attitude.filter(_SPLIT == TRAIN).implode()).cast(pl.Int8)),
    )


def _rules(rows: pl.DataFrame, checks: Checks, restricted: bool) -> list[Rule]:
    def such_as(breach: pl.Expr, what: pl.Expr) -> str:
        found = [] if restricted else rows.filter(breach).select(what.unique(maintain_order=True)).to_series().to_list()
        return f" Found: {listing(found, 3)}." if found else ""

    image, moment = (
        pl.col("image"),
        pl.format("trajectory {} frame {}", "trajectory", pl.col("frame").fill_null("blank")),
    )
    gap = such_as(
        pl.col("lacking") > 0,
        pl.format("{} is missing under {}", moment, pl.col("lacks").list.sort().list.join(" and ")),
    )
    sizes = pl.format("{}×{} for {}×{}", "width", "height", "nu", "nv")
    replay = "the same pose under every lighting, to within"
    rules = [
        Rule("pose", "all seven numbers of a pose, or none", "Complete or empty them."),
        Rule(
            "quaternion",
            f"a unit quaternion, to within {checks.quaternion:g}",
            "Check its columns, or raise checks.quaternion.",
            1 - checks.quaternion,
            1 + checks.quaternion,
        ),
        Rule(
            "tz",
            "the craft in front of the camera",
            "Give its position in OpenCV's camera axes, with z ahead.",
            0,
            above=True,
        ),
        Rule(
            "position",
            f"a range at which the craft spans {_FEWEST_PIXELS} pixels",
            "If it is not in metres, set `unit`.",
            _FEWEST_PIXELS,
        ),
        Rule("listed", "each image once", "Delete the copy, or write each path with its folders.", high=1),
        Rule(
            "lightings",
            f"at most {MOST_LIGHTINGS} lightings in a domain that is scored",
            "Group them.",
            high=MOST_LIGHTINGS,
        ),
        Rule(
            "turned",
            f"{replay} {checks.replay_deg:g}°",
            "Correct the label, or raise checks.replay_deg.",
            high=checks.replay_deg + 1e-4,
        ),
        Rule(
            "moved",
            f"{replay} {checks.replay_mm_per_m:g} mm for each metre of range",
            "Correct the label, or raise checks.replay_mm_per_m.",
            high=checks.replay_mm_per_m,
        ),
        Rule("repeats", "each frame of a trajectory once under each lighting", "Number the frames apart.", high=1),
        Rule("splits", "all of a trajectory in one split", "Its frames are too alike to be divided.", high=1),
        Rule("trained", "no test attitude among the training labels", "The score may flatter.", high=0, blocking=False),
    ]
    if checks.grid:
        remedy = "Add it, delete the frame under all lightings, or set checks.grid to false."
        rules.append(
            Rule(
                "lacking",
                "a full grid, with each frame of each trajectory under every lighting",
                f"{gap} {remedy}".strip(),
                high=0,
            )
        )
    if checks.images:
        unreadable, wrong_size = such_as(pl.col("decoded").is_null(), image), such_as(pl.col("size") > 0, sizes)
        remedy = "Copy it again or delete its label. To score predictions without images, set checks.images to false."
        rules.append(Rule("decoded", "an image that is there and readable", f"{unreadable} {remedy}".strip()))
        rules.append(
            Rule("size", "an image of the camera's size", f"{wrong_size} Give the camera that took it.".strip(), high=0)
        )
    return rules
