import lightning
import pytest
import torch

from studyline import Compute, Settings, fit, load_module, save_module
from studyline.kept import Kept
from studyline.learning import fit as fitting

BATCHES = [torch.ones(1)]


class Training(Settings):
    rate: float = 0.1


class Mean(lightning.LightningModule):
    def __init__(self, training: Training):
        super().__init__()
        self.save_hyperparameters()
        self.mean = torch.nn.Parameter(torch.zeros(1))

    def training_step(self, batch):
        return (self.mean - batch).square().sum()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), self.hparams.training.rate)


def test_a_module_that_takes_a_section_of_the_settings_resumes_and_loads(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_CHECKPOINT_SECONDS", 0)
    fit(Mean(Training()), BATCHES, 1, 0, Compute(), Kept(tmp_path))
    losses = fit(module := Mean(Training()), [torch.full([1], 1.2)], 2, 0, Compute(), Kept(tmp_path))
    assert losses == pytest.approx([1, 1])  # the first is the earlier fit's, which left the mean at 0.2
    save_module(module, tmp_path / "weights")
    assert load_module(Mean, tmp_path / "weights").hparams.training == Training()


def test_two_fits_of_one_step_cannot_share_their_checkpoints(tmp_path):
    kept = Kept(tmp_path)
    for name in "ab":
        fit(Mean(Training()), BATCHES, 1, 0, Compute(), kept.under(name))
    with pytest.raises(ValueError, match="its own `kept"):
        fit(Mean(Training()), BATCHES, 1, 0, Compute(), kept.under("a"))


def test_batches_that_last_one_epoch_are_refused():
    with pytest.raises(TypeError, match="used up"):
        fit(Mean(Training()), iter(BATCHES), 2, 0, Compute())
