"""The predictor that ships, against this machine's GPU: `python benchmarks/eenas_gpu.py FOLDER [COMMIT]`.

It needs timm. The measurements and eenas_gpu.json are written into the folder.
"""

import json
import sys
from pathlib import Path

import numpy as np
import polars as pl
import torch
from measuring import Figures, commit

from studyline.evidence.intervals import student_mean
from studyline.settings import Compute
from studyline.studies.eenas import estimate, search
from studyline.studies.eenas.data.architectures import Mobile
from studyline.studies.eenas.tools.commands import measure

TIMM = """resnet18 resnet34 resnet50 resnext50_32x4d densenet121 vgg11 regnety_008 regnetx_032 mobilenetv2_100
mobilenetv3_large_100 efficientnet_b0 mnasnet_100 ghostnet_100 convnext_tiny convnext_atto deit_tiny_patch16_224
deit_small_patch16_224 vit_base_patch32_224 mixer_b16_224 poolformer_s12"""
BUDGET_MJ, PICKS = 30, 5


def measured(file: Path, names: list[str], sample: int = 0) -> pl.DataFrame:
    measure(names, file, sample, seconds=1.5)
    return pl.read_csv(file)


def errors(rows: pl.DataFrame, calibration: Path | None) -> Figures:
    found, real = estimate(rows, calibration=calibration), rows["energy_mj"]
    return {
        "count": len(rows),
        "error_percent": student_mean(100 * (found["energy_mj"] / real - 1).abs().to_numpy()).model_dump(),
        "median_ratio": (found["energy_mj"] / real).median(),
        "within_interval": int(((found["low_mj"] <= real) & (real <= found["high_mj"])).sum()),
    }


def main(folder: Path, made_at: str) -> None:
    rng, ten = np.random.default_rng(1), folder / "calibration.csv"
    gpu = measured(ten, [], 10)["gpu"][0]
    sets = {
        "mobile": measured(folder / "mobile.csv", [str(Mobile.random(rng)) for _ in range(20)]),
        "timm": measured(folder / "timm.csv", [f"timm:{name}" for name in TIMM.split()]),
    }
    results: Figures = {"commit": made_at, "machine": f"{gpu}, torch {torch.__version__}", "budget_mj": BUDGET_MJ}
    for mode, calibration in (("zero_shot", None), ("calibrated", ten)):
        results[mode] = {name: errors(rows, calibration) for name, rows in sets.items()}
        front = search(
            gpu, BUDGET_MJ, compute=Compute(device="cuda"), evaluations=100, score="log_z", calibration=calibration
        )
        picks = measured(folder / f"{mode}.csv", front["architecture"].head(PICKS).to_list())
        results[mode]["picks_mj"] = picks["energy_mj"].round(1).to_list()
    rounded = json.loads(json.dumps(results), parse_float=lambda text: round(float(text), 3))
    (folder / "eenas_gpu.json").write_text(json.dumps(rounded, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2] if len(sys.argv) > 2 else commit())
