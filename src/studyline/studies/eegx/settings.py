"""The keys of an EEG-X pipeline. Those of its labelled data sets and baselines are NeuroDoc's."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, PositiveInt, field_validator, model_validator

from studyline.errors import suggestion
from studyline.sections import ItemName, with_defaults
from studyline.settings import InputPath, Names, Settings
from studyline.sources.eeg.settings import Reading
from studyline.studies.neurodoc import Backbone, Dataset, NeurodocSettings, ReportSettings

AblationName = Literal["raw_targets", "waveform_loss", "channel_index"]
ABLATIONS: tuple[str, ...] = get_args(AblationName)
_BASELINES = ("band_power", "tangent_space", "eegnet")
_OWN_METHODS = ("eegx", "fine_tuned", "covariance", "from_scratch", "equal_budget")
_Share = Annotated[float, Field(ge=0, le=1)]
_PAPER = {
    "encoder": {"width": 128, "layers": 8, "heads": 8},
    "dictionary": {"sampled_groups": 0, "sampled_channels": 0},
    "pretraining": {"most_steps": 0, "batch_size": 256, "decoder_layers": 4, "most_channels": 64},
    "fine_tuning": {"least_steps": 0, "batch_size": 256},
}


class Corpus(Settings):
    """Recordings without labels, for pretraining alone."""

    path: InputPath | None = None
    """A recording, or a folder of them."""
    simulated: Literal["clinic", "headband"] | None = None
    """One of the demo's simulated corpora, in place of `path`."""
    read: Reading = Reading()
    skip_bad: bool = False
    """Leave out files that cannot be used, with a warning."""

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.simulated is None):
            raise ValueError("Give `path`, a recording or a folder of them, or else `simulated`.")
        return self


class CleaningSettings(Settings):
    """How the targets of pretraining are cleaned of artefacts."""

    least_ica_channels: int = Field(12, ge=4)
    """With fewer channels, ICA cannot separate artefacts, and subspace reconstruction is used."""
    cutoff: float = Field(20, gt=0)
    """Subspace reconstruction removes what exceeds the usual amplitude by this many standard deviations."""


class EncoderSettings(Settings):
    """The transformer, whose tokens are one channel's patches of time."""

    width: int = Field(64, ge=4, le=2048)
    """Features in a token, and so in an embedding: a multiple of 4, and of `heads`. The `paper` preset has 128."""
    layers: int = Field(2, ge=1, le=48)
    """Transformer layers. The `paper` preset has 8."""
    heads: int = Field(4, ge=1)
    """Attention heads. The `paper` preset has 8."""
    patch_s: float = Field(1, ge=0.1, le=10)
    """The length of a patch, in seconds."""
    phase: bool = False
    """Tokens also hold their patch's waveform, and not its spectrum alone. Evoked responses need it, but it harmed
    SSVEP.
    """
    location_base: float = Field(5, gt=1)
    """The base of the sinusoids that code a place on the scalp. A larger one gives them longer waves."""
    reference: Literal["average", "recorded"] = "average"
    """The average is that of whichever channels are given, so that a headset's own reference does not matter."""

    @model_validator(mode="after")
    def _divides(self) -> Self:
        if self.width % 4 or self.width % self.heads:
            raise ValueError("width: Expected a multiple of 4, and of `heads`.")
        return self


class DictionarySettings(Settings):
    """DiCT's fixed random kernels. The defaults give 2,560 features for each channel, in 80 groups."""

    groups: int = Field(8, ge=1, le=256)
    """Groups of kernels for each length and dilation."""
    kernels: int = Field(32, ge=2, le=256)
    """Kernels that compete within a group."""
    lengths: tuple[Annotated[int, Field(ge=2, le=255)], ...] = Field((9, 15), min_length=1)
    """The kernels' lengths, in taps."""
    dilations: tuple[PositiveInt, ...] = Field((1, 2, 4, 8, 16), min_length=1)
    """The distances between their taps, in samples."""
    temperature: float = Field(1, gt=0)
    """Of the softmax that shares out each sample's win. A lower one is nearer to a count."""
    sampled_groups: int = Field(4, ge=0)
    """The groups that one step uses. 0 for all, as in the `paper` preset."""
    sampled_channels: int = Field(2, ge=0)
    """The channels of each window that one step uses. 0 for all, as in the `paper` preset."""


class PretrainingSettings(Settings):
    """Learning to recover the cleaned signal from a part of the raw one."""

    window_s: float = Field(4, gt=0, le=60)
    """The length of a window, in seconds, which is also that of `embed`."""
    most_channels: int = Field(19, ge=2, le=512)
    """A window of a larger cap is a random choice of this many of its channels. The `paper` preset has 64."""
    mask: float = Field(0.5, gt=0, lt=1)
    """The share of tokens that the encoder does not see."""
    added_blinks: _Share = 0.25
    """The share of windows to which a blink is added, from those that cleaning found."""
    dictionary_weight: float = Field(1, ge=0)
    """The weight of DiCT's loss."""
    waveform_weight: float = Field(1, ge=0)
    """The weight of the waveform's squared error."""
    decoder_layers: int = Field(1, ge=1, le=48)
    """Transformer layers in the decoder. The `paper` preset has 4."""
    epochs: int = Field(300, ge=1)
    """Passes over the usable signal, up to `most_steps`."""
    most_steps: int = Field(600, ge=0)
    """Pretraining takes at most this many steps. 0 for no limit, as in the `paper` preset."""
    batch_size: int = Field(32, ge=1)
    """Windows in each step. The `paper` preset has 256."""
    learning_rate: float = Field(1e-3, gt=0)
    """AdamW's, before its warm-up and cosine decay scale it."""

    @model_validator(mode="after")
    def _has_a_loss(self) -> Self:
        if not (self.dictionary_weight or self.waveform_weight):
            raise ValueError("Expected dictionary_weight or waveform_weight to be above 0.")
        return self


class FineTuningSettings(Settings):
    """Training the whole encoder on a task, under a linear head."""

    epochs: int = Field(10, ge=1)
    """Passes over the task's training windows."""
    least_steps: int = Field(400, ge=0)
    """A small task gets more epochs, to reach this many steps. The `paper` preset has 0."""
    batch_size: int = Field(32, ge=2)
    """Windows in each step. The `paper` preset has 256."""
    learning_rate: float = Field(1e-3, gt=0)
    """AdamW's, before its warm-up and cosine decay scale it."""
    least_channels: _Share = 0.3
    """Each batch keeps a random share of the channels, from this up to all."""
    shift_s: float = Field(1, ge=0)
    """Each batch is cut shorter by this many seconds, at a random place, if its windows are three times as long."""
    covariance: bool = True
    """Add a linear model of the channels' covariance and band powers."""
    inner_folds: int = Field(3, ge=2, le=10)
    """Folds of the training units, on which the network and the covariance model are weighed and calibrated."""


class Ablation(Settings):
    """It has no keys: its name says what is taken away."""


class EegxReport(ReportSettings):
    """The report."""

    title: str = "An EEG encoder for any headset"
    """Its heading."""


class EegxSettings(NeurodocSettings):
    """An EEG encoder, pretrained on any recordings, that embeds or classifies those of any headset."""

    preset: Literal["small", "paper"] = "small"
    """The defaults of `encoder`, `dictionary`, `pretraining` and `fine_tuning`. `small` is for two cores, and `paper`
    needs a GPU.
    """
    datasets: dict[ItemName, Dataset] = Field(default_factory=dict)
    """Labelled corpora, by name. Pretraining also uses them, without each fold's test subjects."""
    corpora: dict[ItemName, Corpus] = Field(default_factory=dict)
    """Recordings without labels, by name, for pretraining alone."""
    unseen: Names = ()
    """The data sets that pretraining leaves out, to test transfer to their layouts."""
    predicts: str | None = None
    """The task that the model is fine-tuned for, as DATASET.TASK. By default, the first."""
    cleaning: CleaningSettings = CleaningSettings()
    encoder: EncoderSettings = EncoderSettings()
    dictionary: DictionarySettings = DictionarySettings()
    pretraining: PretrainingSettings = PretrainingSettings()
    fine_tuning: FineTuningSettings = FineTuningSettings()
    ablations: dict[str, Ablation] = Field({name: Ablation() for name in ABLATIONS})
    """Any of `raw_targets`, `waveform_loss` and `channel_index`. Each pretrains once for every fold."""
    backbones: dict[ItemName, Backbone] = Field(
        {name: Backbone() for name in _BASELINES}, min_length=1, validate_default=True
    )
    """The baselines: a list of NeuroDoc's kinds, or a mapping from names to their keys."""
    report: EegxReport = EegxReport()

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, data: Any) -> Any:
        return with_defaults(data, _PAPER) if isinstance(data, dict) and data.get("preset") == "paper" else data

    @field_validator(
        "ablations",
        mode="before",
        json_schema_input_type=AblationName | list[AblationName] | dict[AblationName, Ablation | bool | None],
    )
    @classmethod
    def _from_a_list(cls, names: Any) -> Any:
        if isinstance(names, dict):
            names = [name for name, wanted in names.items() if wanted is not False]
        names = [str(name) for name in (names if isinstance(names, list) else [names])]
        if unknown := [name for name in names if name not in ABLATIONS]:
            raise ValueError(f"There is no ablation '{unknown[0]}'. {suggestion(unknown[0], ABLATIONS)}")
        return {name: {} for name in names}

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if faults := list(_disagreements(self)):
            raise ValueError("\n".join(faults))
        return self


def _disagreements(settings: EegxSettings) -> list[str]:
    datasets, rate = settings.datasets, settings.preprocessing.sampling_rate
    faults = [
        f"corpora.{name}: A data set has that name. Choose another" for name in settings.corpora if name in datasets
    ]
    for key, name in (*(("unseen", name) for name in settings.unseen), ("predicts", settings.predicts or "")):
        if name and (dataset := name.partition(".")[0] if key == "predicts" else name) not in datasets:
            faults.append(f"{key}: There is no data set '{dataset}'. {suggestion(dataset, datasets)}")
    taken = (name for name in settings.backbones if name in _OWN_METHODS or name.endswith("probe"))
    faults += [f"backbones.{name}: One of EEG-X's own methods has that name. Choose another" for name in taken]
    if not settings.corpora and set(datasets) <= set(settings.unseen):
        faults.append("corpora: There is nothing to pretrain on. Add a corpus, or a data set that is not `unseen`")
    if fault := settings.preprocessing.fault():
        faults.append(f"preprocessing.{fault}")
    for name in (name for name, each in datasets.items() if each.preprocessing.sampling_rate != rate):
        faults.append(f"datasets.{name}.preprocessing.sampling_rate: One encoder has one rate. Set the pipeline's")
    references = {each.preprocessing.reference for each in datasets.values()} | {settings.preprocessing.reference}
    if "average" in references and settings.encoder.reference == "recorded":
        faults.append("encoder.reference: Expected `average`, as preprocessing has it. Or set both to `recorded`")
    if settings.pretraining.window_s < 2 * settings.encoder.patch_s:
        faults.append("pretraining.window_s: Expected at least twice encoder.patch_s, so that patches can be masked")
    return faults
