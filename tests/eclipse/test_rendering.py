"""The renderer's geometry, and that one thing changes at a time."""

import json

import cv2
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import ConvexHull

from studyline.errors import InputError
from studyline.sources.pose.camera import SPEED_PLUS_CAMERA, Camera
from studyline.sources.pose.poses import Pose
from studyline.studies.eclipse.data.rendering.flights import Airspace
from studyline.studies.eclipse.data.rendering.lighting import Lamp, named_lighting
from studyline.studies.eclipse.data.rendering.meshes import craft_of
from studyline.studies.eclipse.data.rendering.sensor import expose
from studyline.studies.eclipse.data.rendering.shots import plan
from studyline.studies.eclipse.data.rendering.stage import Stage, View
from studyline.studies.eclipse.settings import FACTORS, LIGHTINGS, Appearance, Rendering

SMALL = Camera(width=240, height=150, focal=(370, 360), centre=(124, 71), distortion=SPEED_PLUS_CAMERA.distortion)
HEAD_ON = (Lamp(0, 0, 1),)


def whole(radiance, part, camera):
    image = np.zeros((camera.height, camera.width))
    image[radiance.window] = getattr(radiance, part)
    return image


def traced(rendering, camera, pose, lamps=HEAD_ON):
    craft = craft_of(rendering)
    return Stage(craft, rendering).light(View(craft, camera, pose, rendering), lamps)


@pytest.fixture
def box(tmp_path):
    trimesh.creation.box([1, 0.6, 0.4]).export(tmp_path / "box.stl")
    return tmp_path / "box.stl"


@pytest.mark.parametrize("position", [(0, 0, 9), (2.2, -1.1, 9), (-1.6, 0.9, 7)])
def test_projected_vertices_fit_the_silhouette_within_a_pixel(box, position):
    rendering, pose = Rendering(mesh=box, detail=1024, samples=4), Pose.of([0.8, 0.3, -0.4, 0.33, *position])
    mask = whole(traced(rendering, SPEED_PLUS_CAMERA, pose), "coverage", SPEED_PLUS_CAMERA) > 0.5
    corners = craft_of(rendering).hull
    edges = np.linspace(corners[:, None], corners, 20).reshape(-1, 3)  # distortion bends them
    projected, seen = SPEED_PLUS_CAMERA.project(pose.apply(edges)), np.argwhere(mask)[:, ::-1]
    normals = ConvexHull(projected).equations[:, :2].T
    assert np.abs((projected @ normals).max(0) - (seen @ normals).max(0)).max() < 1


def test_the_default_detail_keeps_the_silhouette_centred_and_of_the_right_area(box):
    pose = Pose.of([0.8, 0.3, -0.4, 0.33, 0.7, -0.3, 4])
    coarse, fine = (
        cv2.moments(whole(traced(rendering, SPEED_PLUS_CAMERA, pose), "coverage", SPEED_PLUS_CAMERA))
        for rendering in (Rendering(mesh=box), Rendering(mesh=box, detail=1024))
    )
    assert coarse["m00"] == pytest.approx(fine["m00"], rel=0.005)
    for axis in ("m10", "m01"):
        assert coarse[axis] / coarse["m00"] == pytest.approx(fine[axis] / fine["m00"], abs=0.5)


def test_masks_are_identical_across_lightings_and_the_light_is_not():
    pose = Pose.of([0.8, 0.3, -0.4, 0.33, 0.3, 0, 5])
    first, *others = (
        traced(Rendering(), SMALL, pose, named_lighting(name, np.random.default_rng(0))) for name in LIGHTINGS
    )
    assert first.coverage.sum() > 1000
    for other in others:
        np.testing.assert_array_equal(other.coverage, first.coverage)
        assert np.abs(other.light - first.light).mean() > 0.01


def test_labels_are_identical_across_lightings(flights):
    first, *others = (json.loads((flights / name / "test.json").read_text()) for name in LIGHTINGS)
    assert len(first) == 2
    for name, other in zip(LIGHTINGS[1:], others, strict=True):
        assert other == [label | {"lighting": name} for label in first]


def test_a_lamp_on_the_right_lights_the_right(tmp_path):
    trimesh.creation.icosphere().export(ball := tmp_path / "ball.ply")
    light = traced(Rendering(mesh=ball), SMALL, Pose.of([0.8, 0.3, -0.4, 0.33, 0, 0, 8]), (Lamp(90, 0, 1),)).light
    left, right = np.array_split(light, 2, axis=1)
    assert right.sum() > 50 * left.sum()


def test_a_texture_lies_the_right_way_up(tmp_path):
    texture = np.zeros((8, 8), np.uint8)
    texture[:4, :4] = 255
    card = trimesh.Trimesh([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], [[0, 1, 2], [0, 2, 3]])
    card.visual = trimesh.visual.TextureVisuals([[0, 1], [1, 1], [1, 0], [0, 0]], image=Image.fromarray(texture))
    behind = trimesh.creation.box([1, 1, 1]).apply_translation([0, 0, 1])
    trimesh.Scene([card, behind]).export(tmp_path / "card.glb")
    light = traced(Rendering(mesh=tmp_path / "card.glb"), SMALL, Pose.of([1, 0, 0, 0, 0, 0, 8])).light
    quarters = [part.sum() for half in np.array_split(light, 2) for part in np.array_split(half, 2, axis=1)]
    assert quarters[0] > 3 * max(quarters[1:])


def test_each_factor_changes_alone_on_the_same_fourteen_approaches():
    rendering = Rendering(training_images=0, validation_trajectories=0)
    shots = plan(rendering, Airspace.around(craft_of(rendering), SPEED_PLUS_CAMERA, None), 0)
    assert len({shot.trajectory for shot in shots}) == 14
    assert shots[0].pose.position[2] > 2 * shots[19].pose.position[2]
    by_folder = {condition.folder: condition for condition in shots[0].conditions}
    usual = by_folder[rendering.lighting]
    assert {by_folder[name].look for name in LIGHTINGS} == {usual.look}
    for factor in FACTORS:
        assert by_folder[factor].lamps == usual.lamps
        assert [name for name, value in by_folder[factor].look if value != getattr(usual.look, name)] == [factor]


def test_the_sensor_adds_the_noise_that_is_asked_for():
    radiance = traced(Rendering(), SMALL, Pose.of([1, 0, 0, 0, 0, 0, 8]))
    grey = np.full((SMALL.height, SMALL.width), 0.25, np.float32)
    sky = expose(radiance, HEAD_ON, grey, Appearance(noise=12), SMALL, 0)[:, :60]
    assert (sky.mean(), sky.std()) == pytest.approx((127.5, 12), abs=0.4)


@pytest.mark.parametrize("name", ["tess.glb", "tess_draco_original.glb", "grace.glb"])
def test_nasas_meshes_render(open_data, name):
    rendering = Rendering(mesh=open_data / "pose/meshes" / name, size_m=2)
    assert np.ptp(craft_of(rendering).hull, axis=0).max() == pytest.approx(2)
    radiance = traced(rendering, SMALL, Pose.of([0.8, 0.3, -0.4, 0.33, 0, 0, 6]))
    assert radiance.coverage.sum() > 500
    assert radiance.light.sum() > 0.02 * radiance.coverage.sum()


def test_a_damaged_mesh_and_a_range_inside_the_craft_are_refused(box):
    with pytest.raises(InputError, match="set `size_m`"):
        Airspace.around(craft_of(Rendering(mesh=box)), SMALL, (0.1, 5))
    (damaged := box.with_suffix(".glb")).write_bytes(b"glTF and no more")
    with pytest.raises(InputError, match="cannot be read"):
        craft_of(Rendering(mesh=damaged))
