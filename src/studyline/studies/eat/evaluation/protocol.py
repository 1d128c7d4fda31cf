"""Every condition is scored on the same items, in the pass that training uses."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl
import torch

from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.language.decoder import Decoder
from studyline.learning.language.endings import Endings
from studyline.learning.language.settings import Pretrained
from studyline.learning.resuming import table_once
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.eat.method.compact import CompactModel
from studyline.studies.eat.method.model import MaskedAttention
from studyline.studies.eat.method.quantisation import refuse_uneven_groups, round_weights
from studyline.studies.eat.method.training import updated_model
from studyline.studies.eat.settings import TEXT, Eviction

_FILE = "scores.parquet"
CONDITIONS = {
    "full": "Uncompressed",
    "quantised": "Quantised",
    "evicted": "Evicted",
    "both": "Both, naively",
    "both_exact_mask": "Both, with the uncompressed model's mask",
    "eat": "EAT",
    "qat": "Plain quantisation-aware training",
    "eat_unevicted": "EAT, not evicted",
    "qat_unevicted": "Plain training, not evicted",
    "tuned": "Uncompressed, tuned alike",
}
_SCHEMA = pl.Schema(
    {"loss": pl.Float64, "right": pl.Boolean}
    | {
        "sink": pl.List(pl.Float64),
        "entropy": pl.List(pl.Float64),
        "kept": pl.List(pl.Binary),
        "changed": pl.List(pl.Float64),
    }
)


@dataclass(frozen=True)
class Protocol:
    items: pl.DataFrame
    eviction: Eviction
    kept: Kept

    def diagnose(self, decoder: Decoder, group: int) -> pl.DataFrame:
        """The decoder's weights are rounded on the way."""
        refuse_uneven_groups(decoder, group)
        full, evicted = self.score("full", decoder), self.score("evicted", decoder, evicted=True)
        round_weights(decoder, group)
        score, exact = partial(self.score, decoder=decoder, quantised=True), evicted["kept"]
        rest = [
            score("quantised"),
            score("both", evicted=True, exact=exact),
            score("both_exact_mask", evicted=True, exact=exact, imposed=True),
        ]
        return pl.concat([full, evicted, *rest]).drop("kept")

    def compare(
        self, export: Path, controls: Path, pretrained: Pretrained, group: int, compute: Compute
    ) -> pl.DataFrame:
        """One model is held at a time. EAT's is the export itself."""
        control = partial(updated_model, pretrained, controls, compute=compute)
        tables = [
            *self._evicted_and_not("eat", CompactModel.load(export, compute.device).decoder),
            *self._evicted_and_not("qat", round_weights(control("qat"), group)),
            self.score("tuned", control("tuned")),
        ]
        return pl.concat(tables).drop("kept")

    def _evicted_and_not(self, arm: str, decoder: Decoder) -> list[pl.DataFrame]:
        score = partial(self.score, decoder=decoder, quantised=True)
        return [score(arm, evicted=True), score(f"{arm}_unevicted")]

    def validate(self, decoder: Decoder) -> Validation:
        losses = self.score("validation", decoder, quantised=True, evicted=True)["loss"].to_numpy()
        rows = self.items.select(pl.col("prompt").cast(pl.List(pl.String)).list.join(" "))
        return Validation.on(rows, "log_likelihood", -float(losses.mean()))

    def score(
        self,
        condition: str,
        decoder: Decoder,
        quantised: bool = False,
        evicted: bool = False,
        exact: pl.Series | None = None,
        imposed: bool = False,
    ) -> pl.DataFrame:
        """A row for each item.

        Args:
            exact: The uncompressed model's masks. The share of their entries that is now dropped is `changed`.
            imposed: Use those masks.
        """

        @torch.no_grad()
        def work() -> pl.DataFrame:
            rows = []
            for number, item in enumerate(counter(CONDITIONS.get(condition, condition), "item", self.items.to_dicts())):
                endings, answer = Endings(item["prompt"], item["endings"], decoder.device), item["answer"]
                masks = _unpacked(exact[number], endings.shared, decoder.device) if exact is not None else {}
                eviction = self.eviction if evicted else None
                attention = MaskedAttention(
                    endings.shared, endings.visible, quantised, eviction, dict(masks) if imposed else {}
                )
                likelihoods, greedy = (each.cpu() for each in endings.score(decoder, attend=attention))
                chosen = int((likelihoods / torch.tensor(item["sizes"])).argmax())
                rows.append(
                    {
                        "loss": -float(likelihoods[answer]) / len(item["endings"][answer]),
                        "right": chosen == answer if endings.count > 1 else bool(greedy),
                        "sink": torch.stack(attention.sinks).tolist(),
                        "entropy": torch.stack(attention.entropies).tolist(),
                        "kept": [each.cpu().numpy().tobytes() for each in attention.kept.values()],
                        "changed": [float((own & ~attention.kept[at]).sum() / own.sum()) for at, own in masks.items()],
                    }
                )
            return self.items.select("set", "unit", condition=pl.lit(condition)).hstack(pl.DataFrame(rows, _SCHEMA))

        return table_once(self.kept.under(condition), work)


def _unpacked(masks: pl.Series, prefix: int, device: torch.device) -> dict[int, torch.Tensor]:
    layers = (torch.frombuffer(bytearray(each), dtype=torch.bool) for each in masks)
    return {layer: mask.view(1, -1, prefix).to(device) for layer, mask in enumerate(layers)}


def save_scores(folder: Path, scores: pl.DataFrame) -> None:
    scores.write_parquet(folder / _FILE, use_pyarrow=True)


def load_scores(*folders: Path) -> pl.DataFrame:
    return pl.concat(pl.read_parquet(folder / _FILE, glob=False) for folder in folders)


def by_layer(scores: pl.DataFrame, column: str) -> pl.DataFrame:
    """Each condition's mean over the test windows, as `condition, layer, value`."""
    rows = scores.filter(pl.col(column).list.len() > 0, set=TEXT)
    rows = rows.select("condition", layer=pl.int_ranges(pl.col(column).list.len()), value=column)
    return rows.explode("layer", "value").group_by("condition", "layer", maintain_order=True).mean()
