"""SPEED, SPEED+, SHIRT and manifests, as they are published and as users save them."""

import json

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy.io import savemat

from studyline.errors import InputError
from studyline.sources.pose.camera import SPEED_PLUS_CAMERA, Camera
from studyline.sources.pose.datasets import read_pose_data
from studyline.sources.pose.images import Photo, Picture, readable_size
from studyline.sources.pose.keypoints import TANGO, read_keypoints
from studyline.sources.pose.poses import Pose, pose_rows
from studyline.sources.pose.settings import PoseFolder

POSE = [0.5, 0.5, -0.5, 0.5, 0.3, -0.2, 5]
PIXELS = [(1399.02, 265.71), (957.77, 488.73), (1451.64, 347.41)]


def write_labels(file, names, key="q_vbs2tango_true"):
    file.parent.mkdir(parents=True, exist_ok=True)
    pose = {key: POSE[:4], "r_Vo2To_vbs_true": POSE[4:]} if key else {}
    file.write_text(json.dumps([{"filename": name, **pose} for name in names]))


def read(folder, **keys):
    return read_pose_data(PoseFolder(path=folder, **keys))


def test_the_published_calibration_projects_tangos_keypoints_to_the_known_pixels(open_data):
    camera = Camera.read(open_data / "pose/tango/camera_reconstructed.json")
    for name in ("keypoints.csv", "tangoPoints.mat"):
        keypoints = read_keypoints(open_data / "pose/tango" / name)
        np.testing.assert_allclose(keypoints, TANGO, atol=1e-4)
        np.testing.assert_allclose(camera.project(Pose.of(POSE).apply(keypoints))[[0, 6, 10]], PIXELS, atol=0.01)


def test_speed_plus_keeps_domains_apart_and_its_labels_project_to_the_known_pixels(tmp_path):
    for file in ("synthetic/train", "synthetic/validation", "lightbox/test"):
        write_labels(tmp_path / f"{file}.json", [f"img{len(file)}.jpg", "img000001.jpg"][: 1 + ("valid" not in file)])
    write_labels(tmp_path / "sunlamp/test.json", ["img000001.jpg"], key=None)
    SPEED_PLUS_CAMERA.write(tmp_path / "camera.json")
    data = read(tmp_path)
    assert (data.layout, data.assumed) == ("SPEED+", {"keypoints": "Tango's"})
    assert data.frames.filter(pl.col("image").str.ends_with("img000001.jpg")).select("image", "split").rows() == [
        ("lightbox/images/img000001.jpg", "test"),
        ("sunlamp/images/img000001.jpg", "unlabelled"),
        ("synthetic/images/img000001.jpg", "train"),
    ]
    pixels = data.cameras["camera"].project(Pose.of(pose_rows(data.frames)[0]).apply(data.keypoints))
    np.testing.assert_allclose(pixels[[0, 6, 10]], PIXELS, atol=0.01)


@pytest.mark.parametrize("with_images", [True, False])
def test_speed_has_its_own_key_and_camera_and_unlabelled_tests(tmp_path, with_images):
    for part, key in {"train": "q_vbs2tango", "real": "q_vbs2tango", "test": None, "real_test": None}.items():
        write_labels(tmp_path / f"{part}.json", ["img000187.jpg"], key)
        if with_images:
            (tmp_path / "images" / part).mkdir(parents=True)
    data = read(tmp_path)
    assert data.frames.select("image", "domain", "split").rows() == [
        ("images/train/img000187.jpg", "synthetic", "train"),
        ("images/test/img000187.jpg", "synthetic", "unlabelled"),
        ("images/real/img000187.jpg", "real", "test"),
        ("images/real_test/img000187.jpg", "real", "unlabelled"),
    ]
    assert data.cameras["camera"].focal == pytest.approx((3003.41, 3003.41), abs=0.01)
    assert not any(data.cameras["camera"].distortion)


@pytest.mark.parametrize("folders", [("synthetic", "lightbox"), ()])
def test_one_label_file_of_shirt_serves_both_domains(tmp_path, folders):
    write_labels(tmp_path / "roe1/roe1.json", ["img000001.jpg", "img000002.jpg"])
    (tmp_path / "roe1/metadata.json").write_text("{}")
    for domain in folders:
        (tmp_path / "roe1" / domain / "images").mkdir(parents=True)
    frames = read(tmp_path).frames
    assert frames.select("domain", "trajectory", "frame").rows() == [
        (domain, "roe1", frame) for domain in ("lightbox", "synthetic") for frame in "12"
    ]
    assert frames["image"][3] == "roe1/synthetic/images/img000002.jpg"


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("trajectory,frame,lighting,image,qw,qx,qy,qz,tx,ty,tz\na,1,sun,x/1.png,.5,.5,-.5,.5,.3,-.2,5", {}),
        ("Sequence,Frame,Lighting,Filename,Tx,Ty,Tz,Qx,Qy,Qz,Qw\nA,001,Sun,x\\1.png,.3,-.2,5,.5,-.5,.5,.5", {}),
        (
            "Lab run\n\ntrajectory;frame;lighting;image;qw;qx;qy;qz;tx;ty;tz\n\n"
            "a;1; sun;./x/1.png;0,5;0,5;-0,5;0,5;0,3;-0,2;5\n",
            {},
        ),
        (
            "trajectory,frame,lighting,image,qw,qx,qy,qz,tx,ty,tz\na,1,sun,x/1.png,.5,-.5,.5,-.5,300,-200,5000",
            {"rotation": "camera_to_body", "unit": "mm"},
        ),
    ],
)
def test_a_manifest_gives_the_same_frames_however_it_is_saved(tmp_path, text, keys):
    (tmp_path / "manifest.csv").write_text(text)
    frames = read(tmp_path, **keys).frames
    assert frames.select("trajectory", "frame", "lighting", "image").rows() == [("a", "1", "sun", "x/1.png")]
    np.testing.assert_allclose(pose_rows(frames), [POSE])


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("notes.txt", "", "expected ECLIPSE, SPEED, SPEED\\+ or SHIRT"),
        ("lightbox/test.json", "[{", "test.json"),
        ("lightbox/test.json", '[{"filename": "a", "q_vbs2tango": [1, 0, 0], "r_Vo2To_vbs_true": [0, 0]}]', "entry 1"),
        ("manifest.csv", "image,qw,qx,qy,qz,tx,ty\na,1,0,0,0,0,0", "tz"),
        ("manifest.csv", "image,qw,qx,qy,qz,tx,ty,tz\n../a,1,0,0,0,0,0,5", "row 2: expected an image inside"),
        ("manifest.csv", "image,qw,qx,qy,qz,tx,ty,tz,split\na,1,0,0,0,0,0,5,later", "row 2: expected a split"),
    ],
)
def test_a_fault_in_the_labels_is_named(tmp_path, file, text, cause):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text(text)
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_each_camera_of_a_manifest_has_its_own_file(tmp_path):
    rows = [f"{name}.png,{name},1,0,0,0,0,0,5" for name in ("wide", "narrow")]
    (tmp_path / "manifest.csv").write_text("\n".join(["image,camera,qw,qx,qy,qz,tx,ty,tz", *rows]))
    SPEED_PLUS_CAMERA.write(tmp_path / "wide.json")
    with pytest.raises(InputError, match="no file for the camera narrow"):
        read(tmp_path)
    (tmp_path / "narrow.yaml").write_text(
        "image_width: 640\nimage_height: 480\ncamera_matrix: {rows: 3, data: [900, 0, 320, 0, 910, 240, 0, 0, 1]}"
    )
    narrow = Camera(width=640, height=480, focal=(900, 910), centre=(320, 240))
    assert read(tmp_path).cameras == {"narrow": narrow, "wide": SPEED_PLUS_CAMERA}


def test_a_camera_in_metres_is_refused(tmp_path):
    lens = {"Nu": 1920, "Nv": 1200, "cameraMatrix": [[0.0176, 0, 960], [0, 0.0176, 600], [0, 0, 1]]}
    (tmp_path / "camera.json").write_text(json.dumps(lens))
    with pytest.raises(InputError, match="in pixels, not metres"):
        Camera.read(tmp_path / "camera.json")


def test_rays_undo_the_distortion():
    pixels = np.random.default_rng(0).uniform(0, [1920, 1200], (200, 2))
    np.testing.assert_allclose(SPEED_PLUS_CAMERA.project(SPEED_PLUS_CAMERA.rays(pixels)), pixels, atol=1e-3)


def test_a_keypoint_with_an_empty_cell_is_named_by_its_row(tmp_path):
    (tmp_path / "points.csv").write_text("x,y,z\n0,0,1\n1,,0\n")
    with pytest.raises(InputError, match="row 3: expected x, y and z"):
        read_keypoints(tmp_path / "points.csv")


def test_keypoints_on_a_line_are_refused(tmp_path):
    savemat(tmp_path / "points.mat", {"points": np.outer([1, 2, 3], range(8))})
    with pytest.raises(InputError, match="on a line"):
        read_keypoints(tmp_path / "points.mat")


def test_grey_colour_and_sixteen_bit_images_read_alike(tmp_path):
    ramp = np.tile(np.linspace(0, 255, 128), (64, 1)).round()
    Image.fromarray(ramp.astype(np.uint8)).convert("RGB").save(tmp_path / "colour.jpg", quality=98)
    deep = ramp.astype(np.uint16) * 16
    deep[30, 120] = 65535  # a hot pixel
    Image.fromarray(deep).save(tmp_path / "twelve_bits.png")
    for file in tmp_path.iterdir():
        pixels, _ = Picture(file).shrunk(1 / 4)
        np.testing.assert_allclose(pixels, ramp.reshape(16, 4, 32, 4).mean((1, 3)) / 255, atol=0.01)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_an_image_that_is_cut_off_or_of_another_camera_is_found(tmp_path, name):
    Image.fromarray(np.random.default_rng(0).integers(255, size=(64, 96), dtype=np.uint8)).save(file := tmp_path / name)
    assert readable_size(file) == (96, 64)
    with pytest.raises(InputError, match="96×64 pixels, but the camera has 1920×1200"):
        Photo(file, SPEED_PLUS_CAMERA).open()
    file.write_bytes(file.read_bytes()[:2000])
    assert readable_size(file) is None
