"""The one Lightning fit: seeded, quiet, on one device, failing when it is interrupted and resuming afterwards."""

import logging
import time
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import lightning
import torch
from lightning.pytorch.utilities.exceptions import SIGTERMException
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from studyline.kept import NOTHING_KEPT, Kept
from studyline.learning.threads import refuse_absent_device, torch_threads
from studyline.progress import counter
from studyline.settings import Compute

_CHECKPOINT = "training.ckpt"
_CHECKPOINT_SECONDS = 5.0
_WORK_PER_SAVE = 20  # so that saving a large model takes a twentieth of the time at most


@contextmanager
def repeatable(seed: int, compute: Compute) -> Iterator[None]:
    """Fix torch's seed and the number of threads, and give the caller's back afterwards."""
    refuse_absent_device(compute)
    flushing = torch.tensor(1e-40).item() == 0  # torch cannot be asked
    torch.set_flush_denormal(True)  # vanishing probabilities are otherwise slow to multiply on some CPUs
    try:
        with torch_threads(compute.threads), torch.random.fork_rng(), threadpool_limits(compute.threads):
            torch.manual_seed(seed)
            yield
    finally:
        torch.set_flush_denormal(flushing)


def fit(
    module: lightning.LightningModule,
    batches: Iterable[Any],
    epochs: int,
    seed: int,
    compute: Compute,
    kept: Kept = NOTHING_KEPT,
    label: str = "training",
) -> list[float]:
    """Train a module in place, leave it on the CPU, and return each epoch's mean loss.

    Args:
        kept: Where checkpoints go. A fit that finds one goes on from it, to the weights of one that never stopped.
    """
    if kept.folder in kept.fitted:
        raise ValueError("This fit would go on from an earlier one's weights. Give each its own `kept.under(name)`.")
    if isinstance(batches, Iterator):
        raise TypeError("`batches` would be used up after one epoch. Pass a list or a DataLoader.")
    checkpoint = kept.find()
    if isinstance(batches, list | tuple):  # Lightning would take each batch for a loader
        own = torch.Generator()  # a loader draws from one as it starts, which a resumed fit does before it is seeded
        batches = torch.utils.data.DataLoader(batches, batch_size=None, generator=own)  # type: ignore[arg-type]
    with repeatable(seed, compute), _quiet(), counter(label, "epoch", total=epochs) as bar:
        recorder = _Epochs(seed, bar)
        trainer = lightning.Trainer(
            accelerator=compute.device,
            devices=1,  # with more, Lightning would launch the whole orchestrator again
            max_epochs=epochs,
            callbacks=[recorder, _Checkpoints(kept)],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        )
        try:
            trainer.fit(module, batches, ckpt_path=checkpoint and checkpoint / _CHECKPOINT, weights_only=True)
        except SIGTERMException:  # it would exit with status 0, and half a training would look whole
            raise InterruptedError(f"{label}: training was terminated.") from None
        except SystemExit:  # Lightning's answer to Ctrl-C
            raise KeyboardInterrupt from None
    if kept.folder:
        kept.fitted.add(kept.folder)
    module.cpu()
    return recorder.losses


class _Epochs(lightning.Callback):
    """Seeds each epoch afresh, so that it depends on no random state before it, and records its loss."""

    def __init__(self, seed: int, bar: tqdm) -> None:
        self.seed, self.bar = seed, bar
        self.losses: list[float] = []
        self._batch_losses: list[torch.Tensor] = []

    def on_train_epoch_start(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        seed = self.seed * 1_000_003 + trainer.current_epoch
        torch.default_generator.manual_seed(seed)  # torch.manual_seed records a stack trace for each absent device
        if module.on_gpu:
            torch.cuda.manual_seed(seed)
        self._batch_losses = []

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, batch: Any, index: int) -> None:
        self._batch_losses.append(outputs["loss"].detach())

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        loss = torch.stack(self._batch_losses).mean()
        if not loss.isfinite():
            raise FloatingPointError(f"{self.bar.desc}: the loss is not finite. Lower the learning rate.")
        self.losses.append(loss.item())
        self.bar.update()

    def state_dict(self) -> dict[str, Any]:
        return {"losses": self.losses}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.losses = state_dict["losses"]
        self.bar.update(len(self.losses))


class _Checkpoints(lightning.Callback):
    """Saves between epochs only, since a checkpoint holds no random state."""

    def __init__(self, kept: Kept) -> None:
        self.kept, self.due = kept, time.monotonic() + _CHECKPOINT_SECONDS

    def on_save_checkpoint(self, trainer: Any, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint.pop(module.CHECKPOINT_HYPER_PARAMS_KEY, None)  # they may be objects, which only pickle could load

    def on_train_epoch_end(self, trainer: lightning.Trainer, module: lightning.LightningModule) -> None:
        if (started := time.monotonic()) >= self.due:
            self.kept.keep(lambda folder: trainer.save_checkpoint(folder / _CHECKPOINT, weights_only=False))
            self.due = time.monotonic() + max(_CHECKPOINT_SECONDS, _WORK_PER_SAVE * (time.monotonic() - started))


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide Lightning's banners and tips, which would repeat for every fold."""
    logger = logging.getLogger("lightning.pytorch")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module=r"lightning\.")
            yield
    finally:
        logger.setLevel(level)
