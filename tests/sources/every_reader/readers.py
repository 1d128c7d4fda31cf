"""Every reader of users' files, with a small sound input for it."""

import gzip
import json
import pickle
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import edfio
import h5py
import mne
import numpy as np
import polars as pl
import pybv
import torch
import trimesh
from eeglabio.raw import export_set
from PIL import Image
from safetensors.torch import save_file
from scipy.io import savemat

from studyline.errors import InputError
from studyline.hashing import hash_path
from studyline.learning.weights import load_pretrained, load_weights, save_weights
from studyline.review.history import History
from studyline.sources.adni_nacc.harmonise import harmonise
from studyline.sources.adni_nacc.settings import ReadingRules
from studyline.sources.columns import read_columns
from studyline.sources.ecg.datasets import survey
from studyline.sources.ecg.marks import read_waves
from studyline.sources.ecg.records import open_record, records_at
from studyline.sources.ecg.settings import EcgFolder, Simulation
from studyline.sources.ecg.simulation import write_simulation
from studyline.sources.eeg.reader import read_path
from studyline.sources.eeg.settings import Reading
from studyline.sources.eeg.simulation import write_edf, write_headband_csv
from studyline.sources.images import read_images
from studyline.sources.lerobot import LeRobot
from studyline.sources.notes.reading import read_notes
from studyline.sources.pose.camera import SPEED_CAMERA, Camera
from studyline.sources.pose.datasets import read_pose_data
from studyline.sources.pose.images import Picture
from studyline.sources.pose.keypoints import TANGO, read_keypoints
from studyline.sources.pose.predictions import read_predictions
from studyline.sources.pose.settings import LabelFormat, PoseFolder
from studyline.sources.routing.files import Folder, is_line_set, read_instance, read_lines
from studyline.sources.routing.settings import PointsFormat
from studyline.sources.routing.solutions import read_solution
from studyline.sources.settings import TableFormat
from studyline.sources.shots import read_shots
from studyline.sources.texts.reading import read_texts
from studyline.sources.texts.settings import TextFormat
from studyline.sources.videos import find_videos, read_video, write_video
from studyline.studies.chatqa.data import layout as chatqa
from studyline.studies.e0 import settings as e0
from studyline.studies.e0.data.reading import open_data_set, store_demonstrations
from studyline.studies.e0.data.recording import record
from studyline.studies.eat.data.questions import read_questions
from studyline.studies.eat.settings import Task
from studyline.studies.ecg_reasoning.data.samples import read_samples
from studyline.studies.echo2.data.reading import read_prompts
from studyline.studies.echo2.settings import PromptFormat
from studyline.studies.echo2.tools.planning import read_offers
from studyline.studies.eclipse.data.rendering.meshes import craft_of
from studyline.studies.eclipse.settings import Rendering
from studyline.studies.edma import settings as edma
from studyline.studies.edma.data.pictures import read_picture
from studyline.studies.edma.data.simulation import write_multimodalqa
from studyline.studies.edma.data.sources import read_source
from studyline.studies.eenas import settings as eenas
from studyline.studies.eenas.data.cells import read_cells
from studyline.studies.eenas.data.gpus import read_specs
from studyline.studies.eenas.data.layouts import read_energy
from studyline.studies.eenas.data.simulation import write_cells, write_energy
from studyline.studies.egeo import settings as egeo
from studyline.studies.egeo.data.catalogue import read_catalogue
from studyline.studies.egeo.data.egeo_files import read_egeo
from studyline.studies.egeo.data.esci import read_esci
from studyline.studies.egeo.data.simulation import write_catalogue
from studyline.studies.elpac.data.eligibility import _listed
from studyline.studies.neurodoc.data.entry import Entry
from studyline.studies.neurodoc.settings import SHIPPED
from studyline.yaml_files import read_yaml


@dataclass(frozen=True)
class Reader:
    file: str
    """The one that tests alter. `write` and `read` are given its path, and may use the files around it."""
    write: Callable[[Path], object]
    read: Callable[[Path], object]
    sealed: bool = False
    """The format tells where it ends, so no cut may pass."""
    text: bool = False
    """People edit it."""
    may_be_empty: bool = False
    named: str | None = None
    """What messages call it, if not by its name. It is empty where the folder is named instead."""


NOISE = np.random.default_rng(0).normal(0, 20, (4, 1024))
PIXELS = np.random.default_rng(0).integers(0, 256, (40, 32, 32, 3), np.uint8)
CHANNELS = ["Fp1", "Cz", "O1", "O2"]
PEOPLE = pl.DataFrame({"id": [f"p{n}" for n in range(40)], "age": np.arange(40) + 50.5})
TEXTS = [{"id": n, "text": f"Text number {n}.", "tags": ["a"]} for n in range(9)]
POINTS = "".join(f"{n} {7 * n % 11}.5 {n * n}.25\n" for n in range(1, 7))
TSP = f"NAME : a\nTYPE : TSP\nDIMENSION : 6\nEDGE_WEIGHT_TYPE : EUC_2D\nNODE_COORD_SECTION\n{POINTS}"
DEMANDS = "CAPACITY : 9\nDEMAND_SECTION\n1 2\n2 0\n3 1\n4 2\n5 3\n6 4\nDEPOT_SECTION\n2\n-1\n"
POSES = "".join(f"{n}.png,1,0,0,0,0,0,{n + 5}\n" for n in range(9))
LABELS = [{"filename": f"{n}.png", "q_vbs2tango_true": [1, 0, 0, 0], "r_Vo2To_vbs_true": [0, 0, 9]} for n in range(9)]
VISITS = "".join(f"NACC00000{n},1,1,6,2015,70,1,1\n" for n in range(9))
TURNS = "".join(f"{n},0,{kind},Why?,a,b,c,d,e,A\n" for n in range(4) for kind in ("content", "source"))
TITLES = [{"query": f"q{n}", "products": [{"product_id": "a", "product_title": "A mug"}]} for n in range(5)]
POSE_COLUMNS, FORM, POINTS_FORM = "image,qw,qx,qy,qz,tx,ty,tz\n", TableFormat(), PointsFormat()


def text(content, **beside):
    """A writer of one text, and of others by their names."""

    def write(file):
        for path, each in {file: content, **{file.parent / name: each for name, each in beside.items()}}.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(each if isinstance(each, str) else json.dumps(each, indent=1))

    return write


def lines(records):
    return "".join(json.dumps(each) + "\n" for each in records)


def _gzipped(content):
    return lambda file: file.write_bytes(gzip.compress(content.encode()))


def _picture(file):
    Image.fromarray(PIXELS[0]).save(file)


def _raw():
    return mne.io.RawArray(NOISE * 1e-6, mne.create_info(CHANNELS, 128, "eeg"), verbose="error")


def _bdf(file):
    signals = zip(NOISE, CHANNELS, strict=True)
    edfio.Bdf([edfio.BdfSignal(row, 128, label=name, physical_dimension="uV") for row, name in signals]).write(file)


def _brainvision(file):
    events = np.array([[128, 1], [256, 2]])
    pybv.write_brainvision(
        data=NOISE * 1e-6, sfreq=128, ch_names=CHANNELS, fname_base="a", folder_out=file.parent, events=events
    )


def _bids(file):
    stem, root = file.parent / "sub-1_task-a", file.parents[2]
    write_edf(Path(f"{stem}_eeg.edf"), NOISE, CHANNELS, 128)
    text({"Name": "a", "BIDSVersion": "1.9.0"})(root / "dataset_description.json")
    text({"SamplingFrequency": 128, "PowerLineFrequency": 50})(Path(f"{stem}_eeg.json"))
    text("onset\tduration\ttrial_type\n1\t0\tleft\n2\t0\tright\n")(Path(f"{stem}_events.tsv"))


def _eeg(file):
    faults, root = [], file.parents[2] if file.parent.name == "eeg" else file.parent
    found = [(each.eeg.tobytes(), each.events, each.facts) for each in read_path(root, Reading(), faults)]
    if faults:
        raise InputError(*faults)
    return found


def _ecg_folder(file):
    file.parent.rmdir()
    write_simulation(file.parents[1], Simulation(records=1), 0)


def _ecg(file):
    records = [open_record(path) for path in records_at([file.parent]).values()]
    return [(each.read().signal.tobytes(), read_waves(each, "ii")) for each in records]


def _idx(file):
    file.write_bytes(b"\0\0\x08\x03" + np.array(PIXELS.shape[:3], ">u4").tobytes() + PIXELS[..., 0].tobytes())


def _film(file, **options):
    with av.open(str(file), "w", options=options) as container:
        stream = container.add_stream("mjpeg", 10, width=32, height=32, pix_fmt="yuvj420p")
        for frame in [*(av.VideoFrame.from_ndarray(each, "rgb24") for each in PIXELS), None]:
            container.mux(stream.encode(frame))


def _video(file):
    return [np.array(list(read_video(each, 16, 16, 10))).tobytes() for each in find_videos(file.parent).values()]


def _lerobot(depth):
    def read(file):
        data = LeRobot(file.parents[depth])
        return list(data.episodes(["action"], data.cameras, 8))

    return lambda file: record(file.parents[depth], "errands", 2), read


def _steps(file):
    with TemporaryDirectory() as stored:
        store_demonstrations(Path(stored), e0.Files(path=file.parents[2], side=16), e0.Split())
        return hash_path(Path(stored))


def _hdf5(file):
    (file.parent / "info.pkl").write_bytes(pickle.dumps({"state_space": ["te"], "actuator_space": ["pinj"]}))
    with h5py.File(file.parent / "full.hdf5", "w") as stored:
        for name in ("states", "actuators"):
            stored[name], stored[f"next_{name}"] = 9.0 + np.arange(20)[:, None], np.ones((20, 1))
        stored["shotnum"], stored["time"] = np.ones(20), np.arange(20.0)


def _routes(file):
    folder = Folder(file.parent)
    return [read_instance(each, POINTS_FORM) for each in folder.instances]


def _line_set(file):
    return list(read_lines(file, POINTS_FORM)) if is_line_set(file, POINTS_FORM) else read_instance(file, POINTS_FORM)


def _solution(file):
    instance = read_instance(next(file.parent.glob("a.[tv][sr]p")), POINTS_FORM)
    if fault := instance.fault_of(walk := read_solution(file, instance, POINTS_FORM)):
        raise InputError(f"{file.name}: {fault}")
    return walk


def _sample(number):
    def asked(kind):
        return {"question": "Is it?", "options": ["Yes", "No"], "answer": "Yes", "question_type": kind}

    loop = {kind: asked(kind) for kind in ("criterion_selection", "finding_identification", "diagnostic_decision")}
    about = {"id": number, "data_source": "a", "ecg_id": "1", "target_dx": "lateral_ischemia", "dx_label": True}
    first = "initial_diagnostic_question"
    return {"metadata": about, "data": {first: asked(first), "reasoning": [loop | {"ecg_grounding": []}]}}


def _edma(kind):
    return lambda file: read_source(edma.Files(path=file.parent, kind=kind), edma.Selection(), False)


def _hybridqa(file):
    table = {"uid": "t", "header": [["Club", []]], "data": [[["Ash", ["/wiki/Ash"]]]]}
    others = {"tables.jsonl": lines([table]), "passages.jsonl": lines([{"table_id": "t", "passages": {"a": "b"}}])}
    text([{"question_id": n, "question": "Who?", "table_id": "t"} for n in range(4)], **others)(file)


def _egeo(file):
    queries = {"1": {"query": "mug", "products": [{"title": "A mug"}]}}
    text(queries, **{"test_selected_products.json": {"1": {"ind": 0}}, "train_val_data.json": queries})(file)


def _esci_tables(file):
    product = {"product_id": ["a", "b"], "product_locale": "us"}
    pl.DataFrame(product | {"query_id": 1, "query": "mug", "esci_label": "E", "split": "test"}).write_parquet(
        file.with_name("examples.parquet")
    )
    pl.DataFrame(product | {"product_title": "A mug"}).write_parquet(file.with_name("products.parquet"))


def _esci(file):
    files = {each.name: each for each in file.parent.glob("[a-z]*")}
    return read_esci(egeo.Files(path=file.parent), files, egeo.Split(), False)


def _entry(file):
    entry = Entry.read(file.parent)
    return entry.kernel, entry.document, entry.strays


def _history(file):
    for item in "abc":
        History(file).note(item, "audit", "", {})


def _pretrained(file):
    load_pretrained(module := torch.nn.Linear(4, 4), file)
    return module.weight.detach().numpy()


def _weights():
    return {"weight": torch.ones(4, 4), "bias": torch.ones(4)}


def _people(file):
    return read_columns(file, identifiers=["id"], numbers=["age"])


def _texts(file):
    return read_texts(file.parent, TextFormat()).drop("name", "work")


def _pose(depth):
    return lambda file: read_pose_data(PoseFolder(path=file.parents[depth])).frames.drop("source")


def _mesh(file):
    trimesh.creation.icosphere(1).export(file)


def _craft(file):
    return [(part.vertices, part.faces) for part in craft_of(Rendering(mesh=file)).parts]


def _sealed(*arguments, **options):
    return Reader(*arguments, sealed=True, **options)


def _edited(*arguments, **options):
    return Reader(*arguments, text=True, **options)


READERS = {
    "table csv": _edited("a.csv", PEOPLE.write_csv, _people),
    "table gzip": _sealed("a.csv.gz", _gzipped(PEOPLE.write_csv()), _people),
    "table parquet": _sealed("a.parquet", PEOPLE.write_parquet, _people),
    "table excel": _sealed("a.xlsx", PEOPLE.write_excel, _people),
    "nacc": _edited(
        "investigator_nacc70.csv",
        text("NACCID,NACCVNUM,VISITDAY,VISITMO,VISITYR,NACCAGE,NACCUDSD,SEX\n" + VISITS),
        lambda file: harmonise(None, file.parent, ReadingRules()).visits,
    ),
    "notes csv": _edited("a.csv", pl.DataFrame(TEXTS).drop("tags").write_csv, lambda file: list(read_notes(file))),
    "notes parquet": _sealed("a.parquet", pl.DataFrame(TEXTS).write_parquet, lambda file: list(read_notes(file))),
    "eeg edf": _sealed("a.edf", lambda file: write_edf(file, NOISE, CHANNELS, 128), _eeg),
    "eeg bdf": _sealed("a.bdf", _bdf, _eeg),
    "eeg fif": _sealed("a_raw.fif", lambda file: _raw().save(file, verbose="error"), _eeg),
    "eeg eeglab": _sealed("a.set", lambda file: export_set(str(file), NOISE * 1e-6, 128, CHANNELS), _eeg),
    "eeg brainvision header": _edited("a.vhdr", _brainvision, _eeg),
    "eeg brainvision markers": _edited("a.vmrk", _brainvision, _eeg, named="a.vhdr"),
    "eeg brainvision data": Reader("a.eeg", _brainvision, _eeg, named="a.vhdr"),
    "eeg headband": _edited("a.csv", lambda file: write_headband_csv(file, NOISE, 256), _eeg, named=""),
    "eeg bids sidecar": _edited("sub-1/eeg/sub-1_task-a_eeg.json", _bids, _eeg, sealed=True),
    "eeg bids events": _edited("sub-1/eeg/sub-1_task-a_events.tsv", _bids, _eeg),
    "ecg header": _edited("data/sim00001.hea", _ecg_folder, _ecg, named="00001"),
    "ecg signal": _sealed("data/sim00001.dat", _ecg_folder, _ecg, named="00001"),
    "ecg marks": _sealed("data/sim00001.ii", _ecg_folder, _ecg, named="00001"),
    "ecg ratings": _edited(
        "ratings.csv",
        text("record,rater,abnormality,present\n" + "".join(f"{n},{by},af,1\n" for n in range(4) for by in "ab")),
        lambda file: survey(EcgFolder(path=file.parent)).listed.ratings,
    ),
    "pose manifest": _edited("manifest.csv", text(POSE_COLUMNS + POSES), _pose(0)),
    "pose labels": _edited("sunlamp/test.json", text(LABELS), _pose(1), sealed=True),
    "pose predictions": _edited("a.csv", text(POSES), lambda file: read_predictions(file, LabelFormat())[:, 2:]),
    "pose camera json": _edited("camera.json", SPEED_CAMERA.write, Camera.read, sealed=True),
    "pose camera yaml": _edited("a.yaml", text("width: 64\nheight: 64\nK: [99,0,32,0,99,32,0,0,1]\n"), Camera.read),
    "pose keypoints json": _edited("a.json", text(TANGO.tolist()), read_keypoints, sealed=True),
    "pose keypoints matlab": _sealed("a.mat", lambda f: savemat(f, {"a": TANGO}, do_compression=True), read_keypoints),
    "pose image": _sealed("a.jpg", _picture, lambda file: Picture(file).shrunk(1)),
    "routing tsp": _edited("a.tsp", text(TSP + "EOF\n"), _routes),
    "routing vrp": _edited("a.vrp", text(TSP.replace(": TSP", ": CVRP") + DEMANDS + "EOF\n"), _routes, sealed=True),
    "routing table": _edited("a.csv", text("id,x,y\n" + POINTS.replace(" ", ",")), _routes),
    "routing plain": _edited("a.txt", text(POINTS), lambda file: read_instance(file, POINTS_FORM)),
    "routing lines": _edited("a.txt", text("0 0 0 1 1 1 1 0 output 1 2 3 4 1\n" * 3), _line_set),
    "routing tour": _edited(
        "a.tour", text("TOUR_SECTION\n1\n2\n3\n4\n5\n6\n-1\n", **{"a.tsp": TSP}), _solution, sealed=True
    ),
    "texts plain": _edited(
        "a.txt", text("One line of text."), lambda file: _texts(file)["text"].str.strip_chars(), named=""
    ),
    "texts gzip": _sealed("a.txt.gz", _gzipped("One line of text."), _texts),
    "texts json": _edited("a.json", text(TEXTS), _texts, sealed=True),
    "texts json lines": _edited("a.jsonl", text(lines(TEXTS)), _texts),
    "texts nested parquet": _sealed("a.parquet", pl.DataFrame(TEXTS).write_parquet, _texts),
    "images png": _sealed("a.png", _picture, lambda file: read_images(file.parent, 8)),
    "images tiff": _sealed("a.tif", _picture, lambda file: read_images(file.parent, 8)),
    "images idx": _sealed("train-images-idx3-ubyte", _idx, lambda file: read_images(file.parent, 8)),
    "images npy": _sealed("a.npy", lambda file: np.save(file, PIXELS), lambda file: read_images(file, 8)),
    "images npz": _sealed("a.npz", lambda file: np.savez(file, images=PIXELS), lambda file: read_images(file, 8)),
    **{
        f"video {kind}": Reader(f"a.{kind}", lambda file: write_video(file, PIXELS, 10), _video, sealed=kind != "gif")
        for kind in ("mp4", "mkv", "webm", "gif")
    },
    "video avi": _sealed("a.avi", _film, _video),
    "video for the web": _sealed("a.mov", lambda file: _film(file, movflags="faststart"), _video),
    "lerobot info": _edited("meta/info.json", *_lerobot(1), sealed=True),
    "lerobot tasks": _sealed("meta/tasks.parquet", *_lerobot(1)),
    "lerobot steps": _sealed("data/chunk-000/file-000.parquet", lambda f: record(f.parents[2], "errands", 3), _steps),
    "lerobot video": _sealed("videos/observation.images.top/chunk-000/file-000.mp4", *_lerobot(3)),
    "pusht": _sealed(
        "a.npz",
        lambda file: np.savez(file, state=np.ones((9, 5)), action=np.ones((9, 2)), episode_ends=[4, 9]),
        lambda file: list(open_data_set(file).episodes(["state"], [], 8)),
    ),
    "shots table": _edited(
        "a.csv",
        text("shot,time,te\n" + "".join(f"1,{n},{n}.5\n" for n in range(9))),
        lambda file: read_shots(file.parent, None),
    ),
    "shots hdf5": _sealed("full.hdf5", _hdf5, lambda file: read_shots(file.parent, None)),
    "shots names": _sealed("info.pkl", _hdf5, lambda file: read_shots(file.parent, None)),
    "edma questions": _edited(
        "questions.csv", text("question,answer\nWho?,Ash\nWhen?,May\n", **{"a.txt": "Ash."}), _edma("folder")
    ),
    "edma picture": _sealed("a.webp", _picture, lambda file: read_picture(file, file.name)),
    "edma hybridqa": _edited("dev.json", _hybridqa, _edma("hybridqa"), sealed=True),
    "edma multimodalqa": _sealed(
        "MMQA_tables.jsonl.gz", lambda f: write_multimodalqa(f.parent, 3), _edma("multimodalqa")
    ),
    "egeo catalogue": _edited(
        "catalogue.csv",
        lambda file: write_catalogue(file.parent, 3),
        lambda file: read_catalogue(egeo.Files(path=file.parent), 3, False),
    ),
    "egeo release": _edited(
        "test_data.json",
        _egeo,
        lambda file: read_egeo(file.parent, {each.name.lower(): each for each in file.parent.iterdir()}),
        sealed=True,
    ),
    "egeo esci titles": _edited("query_titles.jsonl", text(lines(TITLES)), _esci),
    "egeo esci examples": _sealed("examples.parquet", _esci_tables, _esci),
    "egeo esci products": _sealed("products.parquet", _esci_tables, _esci),
    "echo2 prompts": _edited(
        "a.jsonl", text(lines(TEXTS)), lambda file: [row.text for row in read_prompts(file, PromptFormat(), False)]
    ),
    "echo2 prices": _edited("a.csv", text("name,price,rate,count\na,1,2,3\nb,2,3,4\n"), lambda f: read_offers(f, FORM)),
    "eenas energy": _edited(
        "model_stats.csv",
        lambda file: write_energy(file.parent, "networks"),
        lambda file: read_energy(eenas.EnergyFiles(path=file.parent)).rows,
    ),
    "eenas cells": _edited(
        "nb201_val_accs.csv",
        lambda file: write_cells(file.parent, 20),
        lambda file: read_cells(eenas.CellFiles(path=file.parent), eenas.Split()),
        named="",
    ),
    "eenas gpus": _edited(
        "a.csv",
        text("name,thermal_design_power_w,single_float_performance_gflop_s,memory_bandwidth_gb_s\na,70,8000,320\n"),
        read_specs,
    ),
    "chatqa questions": _edited(
        "questions.csv",
        text(f"subject_id,turn_index,turn_type,question,{','.join(chatqa.OPTIONS)},correct_answer\n{TURNS}"),
        chatqa.read_questions,
    ),
    "chatqa answers": _edited("a.csv", text('subject_id,model_answer\n1,"{""1"": ""A""}"\n'), chatqa.read_answers),
    "ecg samples": _edited("a.jsonl", text(lines(map(_sample, range(3)))), lambda file: read_samples(file.parent)),
    "ecg sample": _edited("a.json", text(_sample(1)), lambda file: read_samples(file.parent), sealed=True),
    "eat questions": _edited(
        "a.jsonl",
        text(lines({"question": f"{n}?", "choices": ["x", "y"], "answer": "A"} for n in range(5))),
        lambda file: read_questions(file, Task(path=file), False),
    ),
    **{
        f"neurodoc {name}": _edited(name, lambda f: Entry.read(SHIPPED / "eye_state").write(f.parent), _entry)
        for name in ("task.md", "kernel.yaml")
    },
    **{
        f"mesh {kind}": Reader(f"a.{kind}", _mesh, _craft, sealed=kind != "obj")
        for kind in ("stl", "ply", "glb", "obj")
    },
    "elpac excluded people": _edited(
        "a.txt", text("p1\np2\n"), lambda file: _listed(PEOPLE.select("id"), file)[0], may_be_empty=True
    ),
    "yaml": _edited("a.yaml", text("study: elpac\nseed: 1\n"), lambda f: read_yaml(f, f.name), may_be_empty=True),
    "review history": _edited("a.jsonl", _history, lambda file: History(file).records(), may_be_empty=True),
    "weights": _sealed("a.safetensors", lambda file: save_weights(file, _weights(), 1), lambda f: load_weights(f)[1]),
    "pretrained safetensors": _sealed("a.safetensors", lambda file: save_file(_weights(), file), _pretrained),
    "pretrained torch": _sealed("a.pt", lambda file: torch.save(_weights(), file), _pretrained),
}
