"""E-GEO at its smallest, for the tests that every study must pass."""

import runpy
from pathlib import Path

import polars as pl

from studyline.studies.egeo.data.simulation import write_catalogue

PIPELINE = """\
study: egeo
source: {path: data/raw/shop}
split: {listings: 4}
engines: {cross: {path: data/raw/cross}}
rewriters: {small: {path: data/raw/writer, batch_size: 16}}
rewriting: {reply_tokens: 3}
heuristics: {names: [fluent, faq]}
optimiser: {rounds: 1}
robustness: {styles: [injection, stuffing], rounds: 1}
evaluation: {resamples: 20}
"""
REPORT_SETTING = "report.title=Another"
NEW_DATA = "data/raw/shop/catalogue.csv"


def write_inputs(root):
    models = runpy.run_path(str(Path(__file__).parents[1] / "learning/small_models.py"))
    models["write_chat_model"](root / "data/raw/writer")
    models["write_encoder"](root / "data/raw/cross", "BertForSequenceClassification")
    write_catalogue(root / "data/raw/shop", 14)


def corrupt_inputs(root):
    pl.read_csv(file := root / "data/raw/shop/queries.csv").with_columns(id=1).write_csv(file)
