"""The method: an encoder of any channels, pretrained to recover the cleaned signal from a part of the raw one.

A window x, channels by samples, is referenced to its channels' average and cut into patches x[c, t]. Each is a token

    z[c, t] = W log|FFT(hann · x[c, t] / s)| + sinusoids(u[c], v[c]) + sinusoids(t)

where s is the window's scale and (u, v) the electrode's place on the flattened scalp. So no weight belongs to a
channel. The embedding is the mean of Transformer(z).

In pretraining the encoder sees a random set V of the tokens, which alone give s. The others are asked for by their
codes, which are the two sinusoids:

    h[i] = Transformer(z[V])[i] + P x[i] / s                         for i in V
    h[i] = q[i] + Attention(q[i], h[V], h[V]),  q[i] = m + code[i]  otherwise
    ŷ    = Decoder(h)

The target y is the cleaned window over s. With fixed random kernels w[g, k] in groups g, DiCT counts each one's wins,

    wins(y)[g, k] = Σ_time softmax_k((w[g, k] ∗ y) / temperature)

and the objective is

    L = waveform_weight · mean (ŷ − y)²  +  dictionary_weight · (512 / samples)² · mean (wins(ŷ) − wins(y))²
"""

import math
from typing import Self

import torch
from pydantic import BaseModel
from torch import Tensor, nn
from torch.nn import functional

from studyline.studies.eegx.method.dictionary import Dictionary
from studyline.studies.eegx.settings import EncoderSettings, PretrainingSettings

_MOST_ROWS = 512
_TIME_BASE = 10_000
_LEAST_MAGNITUDE = 0.05
_LEAST_UV = 1e-3


class Architecture(BaseModel):
    encoder: EncoderSettings
    sampling_rate: float
    by_index: bool = False
    """The ablation that knows a channel by its row in the file."""

    @property
    def patch(self) -> int:
        return max(2, round(self.encoder.patch_s * self.sampling_rate))

    def whole_patches(self, seconds: float) -> int:
        """The samples of as many patches as fit."""
        return self.patch * int(seconds / self.encoder.patch_s + 1e-6)


def sinusoids(coordinates: Tensor, width: int, base: float) -> Tensor:
    """For (u, v), dimensions 4k to 4k + 3 hold sin(uw), cos(uw), sin(vw) and cos(vw), with w = base^(-4k / width)."""
    step = 2 * coordinates.shape[-1]
    angles = (
        coordinates[..., None, :] * base ** (-torch.arange(0, width, step, device=coordinates.device) / width)[:, None]
    )
    return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(-3)


def scaled(patches: Tensor) -> tuple[Tensor, Tensor]:
    """Windows by patches by samples, and each window's scale: the geometric mean of these patches' deviations."""
    scale = patches.std(dim=-1, keepdim=True).clamp_min(_LEAST_UV).log().mean(dim=1, keepdim=True).exp()
    return patches / scale, scale


class Encoder(nn.Module):
    """From windows by channels by samples, in microvolts, and the channels' `Sites`, to the mean of the tokens."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture, settings, patch = architecture, architecture.encoder, architecture.patch
        self.spectrum = nn.Linear(patch // 2 + 1, settings.width)
        self.waveform = nn.Linear(patch, settings.width) if settings.phase else None
        self.taper = nn.Buffer(torch.hann_window(patch), persistent=False)
        self.layers = _transformer(settings, settings.layers)
        self.rows = nn.Embedding(_MOST_ROWS, settings.width) if architecture.by_index else None
        if self.waveform:
            self.waveform.weight.data *= 0.1  # a patch's phase is mostly chance, and would drown its spectrum

    def forward(self, eeg: Tensor, sites: Tensor) -> Tensor:
        return self.by_channel(eeg, sites).mean(dim=1)

    def by_channel(self, eeg: Tensor, sites: Tensor) -> Tensor:
        """The mean of each channel's tokens."""
        patches = self.patches(self.referenced(eeg))
        codes = self.codes(sites, patches.shape[2])
        tokens: Tensor = self.layers(self.tokens(scaled(patches.flatten(1, 2))[0]) + codes)
        return tokens.reshape(*patches.shape[:3], -1).mean(dim=2)

    def referenced(self, eeg: Tensor) -> Tensor:
        """A lone channel has no other reference than its own."""
        averaged = self.architecture.encoder.reference == "average" and eeg.shape[-2] > 1
        return eeg - eeg.mean(dim=-2, keepdim=True) if averaged else eeg

    def patches(self, eeg: Tensor) -> Tensor:
        """They overlap only where a whole number of them does not fit. A window shorter than one is padded."""
        patch, samples = self.architecture.patch, eeg.shape[-1]
        if samples <= patch or not samples % patch:
            return functional.pad(eeg, (0, -samples % patch)).unfold(-1, patch, patch)
        starts = torch.linspace(0, samples - patch, math.ceil(samples / patch)).round().long()
        return eeg.unfold(-1, patch, 1)[..., starts, :]

    def tokens(self, patches: Tensor) -> Tensor:
        """For windows by patches by samples, once `scaled`."""
        magnitudes = torch.fft.rfft(patches * self.taper, norm="ortho").abs()
        tokens: Tensor = self.spectrum((magnitudes + _LEAST_MAGNITUDE).log() + 1)
        if self.waveform:
            tokens = tokens + self.waveform(patches)
        return tokens

    def codes(self, sites: Tensor, patches: int) -> Tensor:
        """Where and when each token is, channel by channel."""
        times = torch.arange(patches, device=sites.device)[:, None]
        when = sinusoids(times, self.architecture.encoder.width, _TIME_BASE)
        return (self.places(sites)[..., None, :] + when).flatten(-3, -2)

    def places(self, sites: Tensor) -> Tensor:
        if self.rows is not None:
            return self.rows.forward(sites[..., 2].long() % _MOST_ROWS)
        return sinusoids(sites[..., :2], self.architecture.encoder.width, self.architecture.encoder.location_base)

    @classmethod
    def untrained(cls, architecture: Architecture, seed: int) -> Self:
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            return cls(architecture)


class Autoencoder(nn.Module):
    """The encoder sees the visible patches. Mask tokens attend to them, and a decoder turns all into waveforms."""

    def __init__(self, encoder: Encoder, decoder_layers: int) -> None:
        super().__init__()
        self.encoder, settings = encoder, encoder.architecture.encoder
        self.phase = nn.Linear(encoder.architecture.patch, settings.width)
        self.mask_token = nn.Parameter(torch.zeros(settings.width))
        self.predictor = nn.MultiheadAttention(settings.width, settings.heads, batch_first=True)
        self.decoder = _transformer(settings, decoder_layers)
        self.waveform = nn.Linear(settings.width, encoder.architecture.patch)

    def forward(self, eeg: Tensor, sites: Tensor, order: Tensor, visible: int) -> tuple[Tensor, Tensor]:
        """The reconstruction, in units of the scale that is returned with it.

        Args:
            eeg: Already referenced, and a whole number of patches long.
            order: For each window, its tokens' indices. The first `visible` are seen.
        """
        windows = torch.arange(len(eeg), device=eeg.device)[:, None]
        patches = self.encoder.patches(eeg)
        codes = self.encoder.codes(sites, patches.shape[2]).expand(len(eeg), -1, -1)[windows, order]
        seen, scale = scaled(patches.flatten(1, 2)[windows, order[:, :visible]])
        known = self.encoder.layers(self.encoder.tokens(seen) + codes[:, :visible]) + self.phase(seen)
        asked = self.mask_token + codes[:, visible:]
        predicted = asked + self.predictor(asked, known, known, need_weights=False)[0]
        waveforms = self.waveform(self.decoder(torch.cat([known, predicted], dim=1)))
        return waveforms[windows, order.argsort()].reshape(eeg.shape), scale

    def mask(self, eeg: Tensor, share: float) -> tuple[Tensor, int]:
        """A random `order`, and the number that is `visible`."""
        tokens = eeg[0].numel() // self.encoder.architecture.patch
        visible = min(tokens - 1, max(1, round(tokens * (1 - share))))
        return torch.rand(len(eeg), tokens).argsort().to(eeg.device), visible


def objective(
    network: Autoencoder,
    dictionary: Dictionary,
    raw: Tensor,
    clean: Tensor,
    sites: Tensor,
    settings: PretrainingSettings,
    ablation: str = "",
) -> Tensor:
    """L on one batch, under a new mask. DiCT's term is estimated from a sample of channels and groups."""
    eeg = network.encoder.referenced(raw)
    reconstruction, scale = network(eeg, sites, *network.mask(eeg, settings.mask))
    target = (eeg if ablation == "raw_targets" else network.encoder.referenced(clean)) / scale
    waveform = functional.mse_loss(reconstruction, target)
    if ablation == "waveform_loss":
        return waveform
    structure = dictionary.sampled_loss(reconstruction, target) if settings.dictionary_weight else 0
    return settings.waveform_weight * waveform + settings.dictionary_weight * structure


def _transformer(settings: EncoderSettings, layers: int) -> nn.Sequential:
    width = settings.width
    return nn.Sequential(
        *(
            nn.TransformerEncoderLayer(width, settings.heads, 2 * width, 0, "gelu", batch_first=True, norm_first=True)
            for _ in range(layers)
        ),
        nn.LayerNorm(width),
    )
