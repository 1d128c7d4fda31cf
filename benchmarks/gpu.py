"""Run the studies' steps on a GPU, and time them: `python benchmarks/gpu.py [PART[:ASSET] ...]`.

Steps are plain calls, so Dagster, DVC, MLflow and Great Expectations need not be installed, and no data check runs.
"""

import argparse
import gc
import json
import os
import platform
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch
from measuring import HERE, Figures, commit
from torch.optim.optimizer import register_optimizer_step_post_hook

from studyline.evidence.provenance import Provenance
from studyline.evidence.results import Results
from studyline.kept import Kept
from studyline.learning.language.client import Client
from studyline.learning.language.messages import Prompt
from studyline.learning.language.settings import LanguageModel
from studyline.orchestration.pipeline import load_pipeline
from studyline.orchestration.study import Context
from studyline.orchestration.workspace import Workspace
from studyline.review.history import History
from studyline.settings import Compute

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"
CLIENT_MODELS = {
    "chat": SMOL,
    "vision": ("HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"),
    "encoder_decoder": ("google/flan-t5-base", "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2"),
    "cross_encoder": ("cross-encoder/ms-marco-MiniLM-L6-v2", "233902d25c440f23af6f7d6e94d2946bac0bee0a"),
    "bi_encoder": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
}


class Part(NamedTuple):
    pipeline: str
    overrides: Sequence[str] = ()
    until: str | None = None


_LLAMA = f"pretrained={{name: {SMOL[0]}, revision: {SMOL[1]}, precision: bfloat16}}"
_NO_ICA = "cleaning.least_ica_channels=512"  # ICA takes most of the time, all of it on the CPU
_FEW_IMAGES = "render={training_images: 24, trajectories: 2, validation_trajectories: 1, frames: 1, detail: 96}"
_FEW_STEPS = "training={epochs: 1, steps_per_epoch: 100}"
_UNET = "network={architecture: unet, width: 128, depth: 4}"
PARTS = {
    "elpac": Part("elpac"),
    "neurodoc": Part("neurodoc", ["compute.workers=1"]),  # steps in other processes would not be timed
    "eegx": Part("eegx", [_NO_ICA]),
    "eclipse": Part("eclipse", [_FEW_IMAGES, "methods=[plain, all]"]),
    "ecg_delineation": Part("ecg_delineation"),
    "edisco": Part("edisco"),
    "editors": Part("editors"),
    "eat": Part("eat"),
    "jacobians": Part("jacobians"),
    "echo2": Part("echo2", ["reward.file=benchmarks/gpu_reward.py"]),
    "egca": Part("egca", ["compute.workers=1"]),
    "dasa": Part("dasa"),
    "eenas": Part("eenas", ["compute.workers=1"]),
    "e0": Part("e0", ["compute.workers=1"]),
    "tokamak": Part("tokamak", ["compute.workers=1"]),
    "egca_unet": Part(
        "egca", ["compute.workers=1", _UNET, "preparation.size=32", "training={steps: 300, repeats: 1}"], "model"
    ),
    "editors_llama": Part("editors", [_LLAMA, "attribution={readout: name, crop_tokens: 32}"]),
    "eat_llama": Part("eat", [_LLAMA]),
    "eegx_paper": Part(
        "eegx", [_NO_ICA, "preset=paper", "encoder={}", "pretraining={most_steps: 50}", "fine_tuning={}"], "model"
    ),
    "eclipse_paper": Part(
        "eclipse",
        [_FEW_IMAGES, "preset=paper", "methods=[plain]", "network={}", _FEW_STEPS, "compute.workers=9"],
        "weights",
    ),
    "edisco_paper": Part("edisco", ["network.preset=paper", _FEW_STEPS, "training.batch_size=64"], "model"),
}


def run_part(part: Part, folder: Path, options: argparse.Namespace) -> Figures:
    workspace, device = Workspace.find(), options.device
    overrides = [*part.overrides, *options.set, f"compute.device={device}"]
    planned: Any = load_pipeline(workspace, part.pipeline, overrides).settings
    if planned.study == "echo2":
        overrides += [f"workers.{name}.device={device}" for name in planned.workers]
    if options.random_weights and (source := getattr(planned, "pretrained", None)):
        path = json.dumps(str(random_model(source.name, source.revision, folder.parent)))
        overrides.append(f"pretrained={{path: {path}, precision: {source.precision}}}")
    pipeline = load_pipeline(workspace, part.pipeline, overrides)
    study, settings = pipeline.study, pipeline.settings
    folders, steps, metrics = {each.name: folder / each.name for each in study.assets}, {}, {}
    supplied = Provenance(pipeline.name, {}, [], [], {}), History(pipeline.reviews)
    for asset in study.leading_to(study.asset(part.until)) if part.until else study.assets:
        if (own := folders[asset.name]).exists():
            continue
        with tempfile.TemporaryDirectory(dir=folder) as scratch, measured(device) as spent:
            (unfinished := Path(scratch, asset.name)).mkdir()
            stores = Kept(Path(scratch, ".kept")), Kept(Path(scratch, ".lasting")), folder / ".calls"
            context = Context(unfinished, settings.restricted, settings.compute, print, *stores, asset.items)
            asset.call(settings, folders, context, *supplied)
            unfinished.rename(own)
        steps[asset.name] = spent
        print(f"{folder.name}/{asset.name}: {json.dumps(_rounded(spent))}", flush=True)
        if asset.role == "evaluation":
            shown = [each for each in Results.load(own).metrics.items() if _is_headline(each[0], study.headline)]
            metrics = {name: metric.value for name, metric in shown}
    return {"set": [*part.overrides, *options.set], "assets": steps, "metrics": metrics}


def _is_headline(name: str, patterns: Sequence[str]) -> bool:
    return any(Path(name).match(each) for each in patterns)


def run_client(folder: Path, options: argparse.Namespace) -> Figures:
    """Each kind of local model on the device, against its answers in float32 on the CPU."""
    from PIL import Image

    texts = [f"What is {number} plus {number**2}?" + " Think it over." * (number % 5) for number in range(8)]
    Image.fromarray(np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)).save(
        picture := BytesIO(), "PNG"
    )

    def answers(kind: str, source: dict[str, Any], compute: Compute, precision: Any) -> list[Any]:
        with Client(LanguageModel(**source, precision=precision), compute=compute) as client:
            if client.scores:
                return client.relevance([(texts[0], text) for text in texts])
            images = [picture.getvalue()] if kind == "vision" else []
            prompts = [Prompt.of(text, 8, images=images) for text in texts[:4]]
            prompts += [Prompt.of(text, 1, choices="AB") for text in texts[4:]]
            return [reply.text for reply in client.ask(prompts)]

    found: Figures = {}
    for kind, (name, revision) in CLIENT_MODELS.items():
        source: dict[str, Any] = {"name": name, "revision": revision}
        source = {"path": random_model(name, revision, folder.parent)} if options.random_weights else source
        expected, found[kind] = answers(kind, source, Compute(threads=2), "float32"), {"asked": len(texts)}
        for precision in ("float32", "bfloat16"):
            pairs = list(zip(answers(kind, source, Compute(device=options.device), precision), expected, strict=True))
            if isinstance(expected[0], str):
                found[kind][f"{precision}_same"] = sum(own == other for own, other in pairs)
            else:
                found[kind][f"{precision}_largest_difference"] = max(abs(own - other) for own, other in pairs)
        print(f"client/{kind}: {json.dumps(_rounded(found[kind]))}", flush=True)
    return found


def random_model(name: str, revision: str | None, root: Path) -> Path:
    """A folder with the model's own configuration and tokenizer, and weights that were never trained."""
    import transformers

    if not (folder := root / ".models" / name).exists():
        config: Any = transformers.AutoConfig.from_pretrained(name, revision=revision)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            network = getattr(transformers, config.architectures[0])(config)
            table = network.get_input_embeddings().weight.data
            # Padding's row starts at 0. Where that token opens a text, every norm's gradient would overflow.
            table[~table.any(1)] = table.std() * torch.randn_like(table[0])
        network.save_pretrained(folder)
        transformers.AutoProcessor.from_pretrained(name, revision=revision).save_pretrained(folder)
    return folder


@contextmanager
def measured(device: str) -> Iterator[Figures]:
    """Of this process alone. A step is the time from one update to the same optimiser's next, its batch included."""
    spent: Figures = {}
    fits: list[list[float]] = []
    times: WeakKeyDictionary[torch.optim.Optimizer, list[float]] = WeakKeyDictionary()

    def note(optimiser: torch.optim.Optimizer, *_: Any) -> None:
        if optimiser not in times:
            if (found := optimiser.param_groups[0]["params"][0].device.type) != device:
                raise RuntimeError(f"Weights are being trained on {found}, not on {device}.")
            fits.append(times.setdefault(optimiser, []))
        if device == "cuda":
            torch.cuda.synchronize()
        times[optimiser].append(time.perf_counter())

    gc.collect()
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    started, held = time.perf_counter(), torch.cuda.memory_allocated()
    with register_optimizer_step_post_hook(note):
        yield spent
    spent["seconds"] = time.perf_counter() - started
    if gaps := [later - earlier for fit in fits for earlier, later in pairwise(fit)]:
        spent |= {"steps": sum(map(len, fits)), "median_step_ms": 1000 * statistics.median(gaps)}
    if (peak := torch.cuda.max_memory_allocated()) > held:
        spent["peak_gpu_gb"] = peak / 2**30


def _rounded(figures: Figures) -> Any:
    return json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    known = f"{', '.join(PARTS)}, client, or any pipeline. With :ASSET, only what that asset needs"
    add("parts", nargs="*", default=[*PARTS, "client"], help=known)
    add("--device", choices=["cuda", "cpu"], default="cuda", help="cpu gives the figures to compare with")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="change a setting of every part")
    add("--random-weights", action="store_true", help="fetch only language models' configurations and tokenizers")
    add("--folder", type=Path, help="keep the outputs here. Assets that it already holds are not made again")
    add("--results", type=Path, default=HERE / "results" / "gpu.json", help="the file that the figures are added to")
    add("--note", help="what else the figures should say, such as that the card was shared")
    add("--commit", help="for a copy of the code without Git")
    options = parser.parse_args()
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("torch finds no CUDA device here.")
    return options


def main() -> None:
    options, failed = _options(), []
    card = torch.cuda.get_device_name() if options.device == "cuda" else "no GPU used"
    machine = f"{card}, {os.cpu_count()} cores, torch {torch.__version__}, Python {platform.python_version()}"
    origin = {"commit": options.commit or commit(), "machine": machine, "random_weights": options.random_weights}
    origin |= {"note": options.note} if options.note else {}
    with tempfile.TemporaryDirectory() as scratch:
        for asked in options.parts:
            name, colon, until = asked.partition(":")
            stem, part = Path(name).stem + "_cpu" * (options.device == "cpu"), PARTS.get(name, Part(name))
            key, part = stem + colon + until, part._replace(until=until or part.until)
            (folder := Path(options.folder or scratch, stem).resolve()).mkdir(parents=True, exist_ok=True)
            try:
                figures = run_client(folder, options) if name == "client" else run_part(part, folder, options)
            except Exception:  # noqa: BLE001 - time on a GPU is dear, so the other parts still run
                traceback.print_exc()
                failed.append(asked)
                continue
            kept = json.loads(options.results.read_bytes()) if options.results.exists() else {}
            options.results.write_text(json.dumps(kept | {key: origin | _rounded(figures)}, indent=1) + "\n", "utf-8")
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
