"""The style adapter: a warm-up, its continuation under each arm's deflation, and attribution with the result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
import torch
from pydantic import BaseModel

from studyline.errors import InputError
from studyline.evidence.validation import Validation
from studyline.kept import Kept
from studyline.learning.fit import repeatable
from studyline.learning.language.decoder import Decoder, Tokens
from studyline.learning.language.settings import Pretrained
from studyline.learning.language.tuning import trainable, tune
from studyline.learning.resuming import files_once
from studyline.learning.weights import load_weights, save_weights
from studyline.progress import counter
from studyline.settings import Compute
from studyline.studies.editors.data.passages import authors_of, spread_sample
from studyline.studies.editors.method.calibration import (
    WITHIN_WORKS,
    Array,
    Classifier,
    HeldOut,
    Level,
    Reading,
    calibrate,
    decide,
    folds_of,
    standardisation,
)
from studyline.studies.editors.method.diagnosis import bases_of
from studyline.studies.editors.method.model import Adapted
from studyline.studies.editors.method.readouts import Readout, make_readout
from studyline.studies.editors.settings import Abstention, Adapter, Attribution, Deflation

_WARMED, _CLASSIFIER, _HELD_OUT = "warmed.safetensors", "classifier.safetensors", "held_out.parquet"
_CALIBRATION = "calibration.json"
_STANDARDISED_ON, _MOST_CUT_OFF = 32, 0.05


class _Description(BaseModel):
    authors: list[str]
    plan: Attribution
    held_out: HeldOut


class _Calibration(BaseModel):
    levels: list[Level]


@dataclass(frozen=True)
class Course:
    """All that the arms share. Each starts from the same weights, and sees the same crops in the same order."""

    pretrained: Pretrained
    passages: pl.DataFrame
    adapter: Adapter
    plan: Attribution
    seed: int
    compute: Compute

    def store_warm_up(self, folder: Path, kept: Kept) -> list[float]:
        readout, adapted = self._start()
        refuse_cut_off(self.passages, readout.decoder.tokens)
        sample = spread_sample(self.passages.filter(part="training"), _STANDARDISED_ON)["text"]
        with repeatable(self.seed, self.compute):
            centre, scale = standardisation(read(readout, sample, "Standardising").features)
        readout.centre.copy_(torch.tensor(centre))
        readout.scale.copy_(torch.tensor(scale))
        curve = self._train(readout, adapted, self.plan.warm_up_epochs, self.seed, kept, "warm-up")
        save_weights(folder / _WARMED, trainable(readout) | {"centre": readout.centre, "scale": readout.scale}, None)
        return curve

    def store_arm(
        self, folder: Path, arm: str, warmed: Path, subspace: Path, deflation: Deflation, kept: Kept
    ) -> list[float]:
        """`frozen` keeps the adapter's first weights, with which it adds nothing."""
        (readout, adapted), curve = self._start(), []
        if arm != "frozen":
            readout.load_state_dict(load_weights(warmed / _WARMED)[0], strict=False)
            adapted.deflate(bases_of(arm, subspace, deflation, self.seed), deflation)
            curve = self._train(readout, adapted, self.plan.epochs, self.seed + 1, kept, arm)
        adapted.save(folder)
        with repeatable(self.seed, self.compute):
            self._store_classifier(folder, readout, arm)
        return curve

    def store_controls(
        self, folder: Path, arms: Sequence[str], warmed: Path, subspace: Path, deflation: Deflation, kept: Kept
    ) -> None:
        """Each in a folder of its name."""
        for arm in dict.fromkeys(arms):
            own = kept.under(arm)
            store = partial(self.store_arm, arm=arm, warmed=warmed, subspace=subspace, deflation=deflation, kept=own)
            files_once(own, folder / arm, store)

    def _start(self) -> tuple[Readout, Adapted]:
        decoder = Decoder.load(self.pretrained, self.compute)
        with repeatable(self.seed, self.compute):
            return make_readout(decoder, authors_of(self.passages), self.plan), Adapted(decoder, self.adapter)

    def _train(
        self, readout: Readout, adapted: Adapted, epochs: float, seed: int, kept: Kept, label: str
    ) -> list[float]:
        rows, plan, authors = self.passages.filter(part="training"), self.plan, authors_of(self.passages)
        examples = [
            (readout.encode(text), authors.index(author)) for text, author in rows.select("text", "author").rows()
        ]

        def crop(tokens: list[int]) -> list[int]:
            length = min(plan.crop_tokens or len(tokens), len(tokens))
            return tokens[(start := int(torch.randint(len(tokens) - length + 1, ()))) : start + length]

        def loss(batch: list[tuple[list[int], int]]) -> torch.Tensor:
            return readout.loss([crop(tokens) for tokens, _ in batch], [author for _, author in batch])

        course = plan.steps(len(examples), epochs), plan.batch_size, plan.learning_rate, seed, self.compute, kept
        with adapted.training():
            return tune(readout, loss, examples, *course, label) if epochs else []

    def _store_classifier(self, folder: Path, readout: Readout, arm: str) -> None:
        """With what classifiers that never saw them make of the held-out passages."""
        rows = self.passages.filter(pl.col("part").is_in(["training", "validation", "same_work"]))
        held_out, folds = folds_of(rows, can_refit=self.plan.readout == "pooled")
        used = np.any([seen | unseen for seen, unseen in folds], axis=0)
        rows, authors = rows.filter(used), authors_of(rows)
        reading, labels = read(readout, rows["text"], arm), np.array([authors.index(name) for name in rows["author"]])

        def fit(seen: Array) -> Classifier:
            return Classifier.fit(reading[seen], labels[seen], len(authors), self.plan.ridge)

        pl.concat(
            rows.filter(unseen[used])
            .select("work", label=labels[unseen[used]])
            .with_columns(found=pl.Series(fit(seen[used])(reading[unseen[used]]).tolist()))
            for seen, unseen in folds
        ).write_parquet(folder / _HELD_OUT, use_pyarrow=True)
        tensors = {
            name: torch.tensor(each) for name, each in asdict(fit((rows["part"] == "training").to_numpy())).items()
        }
        save_weights(folder / _CLASSIFIER, tensors, _Description(authors=authors, plan=self.plan, held_out=held_out))


@torch.no_grad()
def read(readout: Readout, texts: Sequence[str] | pl.Series, label: str) -> Reading:
    """One passage at a time, so that no result depends on the others."""
    found = [readout.read(readout.encode(text)) for text in counter(label, "passage", texts)]
    return Reading(*(torch.stack(each).cpu().numpy() for each in zip(*found, strict=True)))


def store_calibration(folder: Path, arm: Path, abstention: Abstention) -> None:
    """Apart from the arm, so that another rate of abstention trains nothing again. Also the score for sweeps."""
    levels = _levels(arm, abstention)
    (folder / _CALIBRATION).write_text(_Calibration(levels=levels).model_dump_json(indent=1), encoding="utf-8")
    if held_out_of(arm) == "validation works":  # on any others, the most overfitted adapter would win
        rows = pl.read_parquet(arm / _HELD_OUT, glob=False)
        right = np.array(rows["found"].to_list())[:, :-1].argmax(1) == rows["label"].to_numpy()
        Validation.on(rows.select("work", "label"), "accuracy", float(right.mean())).save(folder)


def _levels(arm: Path, abstention: Abstention) -> list[Level]:
    rows = pl.read_parquet(arm / _HELD_OUT, glob=False)
    rate = 0 if held_out_of(arm) == WITHIN_WORKS else abstention.rate  # its thresholds would refuse every other work
    return calibrate(np.array(rows["found"].to_list()), rows["label"].to_numpy(), rows["work"].to_numpy(), rate)


def held_out_of(arm: Path) -> HeldOut:
    described: _Description = load_weights(arm / _CLASSIFIER, _Description)[1]
    return described.held_out


def cautions(arm: Path) -> list[str]:
    doubts = {
        "training works in turn": "on works that the adapter was trained on, so longer training makes them too sure",
        WITHIN_WORKS: 'within the training works, so they are too sure, and the answer is never "none of these"',
    }
    remedy = "A sweep has nothing to rank by. Give each author four works, or mark some as validation."
    return [f"Probabilities were calibrated {doubts[kind]}. {remedy}"] if (kind := held_out_of(arm)) in doubts else []


def refuse_cut_off(passages: pl.DataFrame, tokens: Tokens) -> None:
    """The SVM would read what the model could not. A stray passage, such as a table, may be too long."""
    lengths = [len(tokens.encode(text)) for text in passages.filter(part="training")["text"]]
    if (share := np.mean(np.array(lengths) >= tokens.context)) > _MOST_CUT_OFF:
        raise InputError(
            f"passages.words: {share:.0%} of the passages are longer than the {tokens.context:,} tokens that "
            f"{tokens.label} takes. Lower it."
        )


@dataclass(frozen=True)
class Attributor:
    readout: Readout
    classifier: Classifier
    authors: list[str]
    levels: list[Level]

    @classmethod
    def load(cls, arm: Path, decoder: Decoder, calibration: Path | Abstention) -> Self:
        tensors, described = load_weights(arm / _CLASSIFIER, _Description, "the model of an `editors` pipeline")
        readout = make_readout(decoder, described.authors, described.plan)
        Adapted.load(arm, decoder)
        if isinstance(calibration, Path):
            levels = _Calibration.model_validate_json((calibration / _CALIBRATION).read_bytes()).levels
        else:
            levels = _levels(arm, calibration)
        return cls(
            readout, Classifier(**{name: each.numpy() for name, each in tensors.items()}), described.authors, levels
        )

    def attribute(self, passages: pl.DataFrame, label: str) -> pl.DataFrame:
        """For each `source` of the passages, in order: the `likeliest` author, `probabilities` and `is_known`."""
        found = np.concatenate(
            [self.classifier(read(self.readout, some["text"], label)) for some in passages.iter_slices(2000)]
        )
        sources = passages.with_row_index().group_by("source", maintain_order=True).agg("index")
        decided = [decide(found[rows], self.levels) for rows in sources["index"].to_list()]
        return sources.select("source", passages=pl.col("index").list.len()).with_columns(
            likeliest=pl.Series([self.authors[probabilities.argmax()] for probabilities, _ in decided]),
            probabilities=pl.Series([probabilities.tolist() for probabilities, _ in decided]),
            is_known=pl.Series([is_known for _, is_known in decided]),
        )
