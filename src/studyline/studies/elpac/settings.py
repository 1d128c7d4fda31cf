"""The keys of an ELPAC pipeline file, from the inside out.

A `Design` gives each column its role. A `Protocol` adds who is included and what judges the stages, and
`AlzheimersProtocol` fills one in for ADNI and NACC. Each source is a protocol and a place to read from. The other
sections follow, and `ElpacSettings` is the whole file.
"""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, Tag, field_validator, model_validator

from studyline.errors import listing
from studyline.sections import Intervals
from studyline.settings import InputPath, Names, PipelineSettings, Settings
from studyline.sources.adni_nacc.settings import Downloads, ReadingRules
from studyline.sources.settings import TableFile

MAX_FEATURES, MAX_SUBTYPES, MAX_AXES = 200, 6, 8
Direction = Literal["up", "down", "free"]
_RESTRICTED_IDENTIFIERS = ("rid", "ptid", "naccid")


class Feature(Settings):
    """One measured column. `down` alone is short for `{direction: down}`."""

    direction: Direction
    """How it moves as disease advances. `free` may rise and fall."""
    transform: Literal["none", "log", "log1p"] = "none"
    """What is applied to its values before all else. `log` needs them above 0, and `log1p` above -1."""
    range: tuple[float, float] | None = None
    """The possible values, as `[low, high]`. Anything outside fails a data check, and predictions stay inside."""
    per: str | None = None
    """A column of tracers or assays. Each is put on the commonest one's scale, by the mean and SD of its healthy
    people."""
    batch: str | None = None
    """A column of sites or scanners. Features that name the same one are harmonised together, by ComBat."""
    head_size: str | None = None
    """A column of intracranial volumes, whose effect in healthy people is removed."""

    @field_validator("direction", "transform", mode="before")
    @classmethod
    def _any_case(cls, word: Any) -> Any:
        return word.lower() if isinstance(word, str) else word

    @field_validator("range")
    @classmethod
    def _ascending(cls, ends: tuple[float, float] | None) -> tuple[float, float] | None:
        if ends and ends[0] >= ends[1]:
            raise ValueError("Expected [lowest, highest].")
        return ends


def _from_direction(data: Any) -> Any:
    return {"direction": data} if isinstance(data, str) else data


_Features = dict[str, Annotated[Feature, BeforeValidator(_from_direction, json_schema_input_type=Feature | Direction)]]


class Design(Settings):
    """What each column of a cohort table is to the model."""

    id: str
    """The column that names the person, whose visits share a fold, weigh as one and are resampled together. `_row`
    makes each row a person."""
    group: str | None = None
    """The column of diagnoses or groups, of which `healthy` and `endpoints` are values."""
    healthy: Names = ()
    """Groups that anchor early stages, and on which covariates and scales are fitted."""
    endpoints: Names = ()
    """Groups that anchor late stages. Other groups, and blanks, are unlabelled."""
    covariates: Names = ()
    """Columns whose linear effects are fitted on healthy training people, and removed. Text is a category, and a
    numeric code is a number."""
    modalities: dict[str, _Features]
    """For each modality, the columns of its features: 2 to 200 in all. Each is `up`, `down`, `free`, or a mapping of
    keys."""
    missing: Names = ()
    """Codes that mean "not measured", such as -999, in every column but the identifier. The model keeps them for the
    tables that it is later given."""

    @property
    def features(self) -> dict[str, Feature]:
        return {name: feature for members in self.modalities.values() for name, feature in members.items()}

    @property
    def membership(self) -> list[int]:
        """The position of each feature's modality."""
        return [index for index, members in enumerate(self.modalities.values()) for _ in members]

    @property
    def batches(self) -> list[str]:
        """The columns named under `per` and `batch`."""
        return list(dict.fromkeys(name for each in self.features.values() for name in (each.per, each.batch) if name))

    @property
    def head_sizes(self) -> list[str]:
        return list(dict.fromkeys(each.head_size for each in self.features.values() if each.head_size))

    def without(self, columns: Collection[str]) -> Self:
        """Less these features and covariates, and any modality that is then empty."""
        modalities = {
            modality: {name: feature for name, feature in members.items() if name not in columns}
            for modality, members in self.modalities.items()
        }
        return self.model_copy(
            update={
                "modalities": {modality: members for modality, members in modalities.items() if members},
                "covariates": tuple(name for name in self.covariates if name not in columns),
            }
        )

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        features = [name for members in self.modalities.values() for name in members]
        roles = (self.id, self.group, *self.covariates, *features, *self.batches, *self.head_sizes)
        uses = Counter(name.lower() for name in roles if name)
        faults = []
        if repeated := [name for name, count in uses.items() if count > 1]:
            faults.append(f"Give each column one role; these have more: {listing(repeated)}.")
        if empty := [name for name, members in self.modalities.items() if not members]:
            faults.append(f"List features under these modalities, or remove them: {listing(empty)}.")
        if reserved := [name for name in uses if name == "*" or name.startswith("^")] + ["stage"] * (
            "stage" in features
        ):
            faults.append(f"Rename these columns, whose names mean something else here: {listing(reserved)}.")
        if not 2 <= len(features) <= MAX_FEATURES:
            faults.append(f"Expected 2 to {MAX_FEATURES} features under `modalities`, found {len(features)}.")
        if all(feature.direction == "free" for feature in self.features.values()) and not self.endpoints:
            faults.append("Nothing says which way disease runs: set a feature `up` or `down`, or name `endpoints`.")
        if (self.healthy or self.endpoints) and not self.group:
            faults.append("`healthy` and `endpoints` are values of a column: name it under `group`.")
        if both := {name.lower() for name in self.healthy} & {name.lower() for name in self.endpoints}:
            faults.append(f"A group is `healthy` or one of the `endpoints`, not both: {listing(sorted(both))}.")
        if self.covariates and not self.healthy:
            faults.append("Covariates are fitted on healthy people: name `healthy`, or remove `covariates`.")
        if (self.batches or self.head_sizes) and not self.healthy:
            faults.append("`per`, `batch` and `head_size` are fitted on healthy people: name `healthy`.")
        if faults:
            raise ValueError(" ".join(faults))
        return self


class Condition(Settings):
    """A column has one of some `values`, or lies from `min` to `max`. A list alone is short for its values."""

    values: Names = ()
    """The values that meet it, in any letter case."""
    min: float | None = None
    """The least value that meets it, in the column's own units."""
    max: float | None = None
    """The greatest value that meets it, in the column's own units."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.values) == (self.min is not None or self.max is not None):
            raise ValueError("Expected either a list of values, or `min`, `max` or both.")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("Expected `min` to be no more than `max`.")
        return self

    def __str__(self) -> str:
        ends = [f"at {side} {end:g}" for side, end in (("least", self.min), ("most", self.max)) if end is not None]
        return " or ".join(self.values) or " and ".join(ends)


def _from_values(data: Any) -> Any:
    return data if isinstance(data, dict | Condition) else {"values": data}


_Value = str | float | bool
_Conditions = dict[
    str, Annotated[Condition, BeforeValidator(_from_values, json_schema_input_type=Condition | list[_Value] | _Value)]
]


class Outcome(Settings):
    """What the model never sees of a person whom it stages.

    It is a graded `column`, the time until a `column` `reaches` a value at a later visit, or a `time` to an `event`.
    """

    column: str | None = None
    """A graded outcome, scored by Spearman's correlation. With `reaches`, a column that is followed over visits."""
    direction: Literal["up", "down"] = "up"
    """How a graded `column` moves as disease advances."""
    reaches: Names = ()
    """Values of `column` that are the event. Time runs to the first visit with one, so `source.time` is needed."""
    time: str | None = None
    """A column of times from the visit to the event or to censoring, in any one unit."""
    since: str | None = None
    """A column to subtract from `time`, as age at the visit is from age at diagnosis."""
    event: str | None = None
    """A column that says whether the event happened."""
    event_values: Names = ("1", "true", "yes")
    """Values of `event` that mean it happened. Any other value is censoring."""
    beyond: Names = ()
    """Known predictors of the event. Stage is tested for what it adds to them in a Cox model."""

    @property
    def is_graded(self) -> bool:
        return bool(self.column and not self.reaches)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        timed = (self.time, self.event, self.since)
        if any(timed) if self.column else self.reaches or not (self.time and self.event):
            raise ValueError("Expected `column` alone, `column` and `reaches`, or `time` and `event`.")
        if self.beyond and self.is_graded:
            raise ValueError("`beyond` needs a time to an event: add `reaches`, or use `time` and `event`.")
        return self


class Protocol(Design):
    """A design, with the keys that the model itself never sees."""

    time: str | None = None
    """A column that orders a person's visits: a date, an age or years since entry. With it, the report tests whether
    stage rises."""
    cohort: str | None = None
    """A column of up to 5 studies, each person in one. A model is fitted to each alone, if it has healthy people, and
    tested on the others."""
    include: _Conditions = Field(default_factory=dict)
    """Columns, each with a list of values or `{min: 50, max: 90}`. A visit is kept if it meets all of these, and a
    blank meets none."""
    exclude: _Conditions = Field(default_factory=dict)
    """Columns with conditions, as for `include`. A visit is dropped if it meets any of these, and a blank meets
    none."""
    exclude_people: InputPath | None = None
    """A text file with an identifier on each line, in which `*` stands for anything. Settings reach the report and
    MLflow, so rules cannot name identifiers."""
    least_modalities: int = Field(0, ge=0)
    """A visit is kept if it has this many modalities, or all that its cohort has."""
    outcomes: dict[str, Outcome] = Field(default_factory=dict)
    """What the stages are judged by, each under a name of your choice. The model never sees them."""
    describe: Names = ()
    """Columns for Table 1, besides the covariates and features."""
    describe_by: str | None = None
    """The column whose values head Table 1. By default, `group`."""

    @property
    def design(self) -> Design:
        return Design(**{key: getattr(self, key) for key in Design.model_fields})

    @property
    def label_columns(self) -> list[str]:
        events = (outcome.column if outcome.reaches else outcome.event for outcome in self.outcomes.values())
        return [name for name in (self.group, self.cohort, self.describe_by, *self.batches, *events) if name]

    @property
    def number_columns(self) -> list[str]:
        outcomes = self.outcomes.values()
        measures = (name for each in outcomes for name in (each.is_graded and each.column, each.time, each.since))
        return [name for name in (*self.features, *self.head_sizes, *measures) if name]

    @property
    def columns_used(self) -> list[str]:
        predictors = (name for outcome in self.outcomes.values() for name in outcome.beyond)
        either = (*self.covariates, *predictors, *self.describe, *self.include, *self.exclude, self.time)
        return list(dict.fromkeys(filter(None, (self.id, *self.label_columns, *self.number_columns, *either))))

    @property
    def identifying(self) -> list[str]:
        """The columns that name a person."""
        return [self.id]

    @field_validator("outcomes")
    @classmethod
    def _plain_names(cls, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        if any("." in name for name in outcomes):
            raise ValueError("Expected names without a full stop.")
        return outcomes

    @model_validator(mode="after")
    def _sound(self) -> Self:
        faults = []
        inputs = {name.lower() for name in (*self.features, *self.covariates)}
        for name, outcome in self.outcomes.items():
            if inputs & {(column or "").lower() for column in (outcome.column, outcome.time, outcome.event)}:
                faults.append(f"The outcome '{name}' is also a feature or covariate. Keep it out of the model.")
            if outcome.reaches and not self.time:
                faults.append(f"The outcome '{name}' follows people over visits: name the column `time`.")
        recorded = (*self.include, *self.exclude, *self.describe, self.describe_by or "", self.cohort or "")
        if {name.lower() for name in recorded} & {name.lower() for name in self.identifying}:
            faults.append(
                "Rules and descriptions appear in the report and in MLflow, so they cannot use identifiers. "
                "List people in a file, and name it under `exclude_people`."
            )
        if faults:
            raise ValueError("\n".join(faults))
        return self


_MRI = {"per": "mri_method", "batch": "site"}
_VOLUME = _MRI | {"head_size": "icv"}
_RISING, _FALLING = {"direction": "up"}, {"direction": "down"}
_LOG = {"transform": "log"}

_MODALITIES = {
    "amyloid": {"centiloids": _RISING},
    "csf": {
        "csf_abeta42": _FALLING | _LOG | {"per": "csf_abeta42_assay"},
        "csf_ptau": _RISING | _LOG | {"per": "csf_ptau_assay"},
        "csf_tau": _RISING | _LOG | {"per": "csf_tau_assay"},
    },
    "plasma": {
        "plasma_abeta_ratio": _FALLING | _LOG,
        "plasma_ptau217": _RISING | _LOG,
        "plasma_gfap": _RISING | _LOG | {"per": "plasma_gfap_assay"},
        "plasma_nfl": _RISING | _LOG | {"per": "plasma_nfl_assay"},
    },
    "tau": dict.fromkeys(("tau_entorhinal", "tau_meta_temporal"), _RISING | _LOG | {"per": "tau_tracer"}),
    "mri": {
        **dict.fromkeys(("hippocampus", "entorhinal", "fusiform", "middle_temporal"), _FALLING | _VOLUME),
        "ventricles": _RISING | _LOG | _VOLUME,
        "entorhinal_thickness": _FALLING | _MRI,
    },
    # CDR is left out, since clinicians diagnose by it.
    "cognition": {
        "mmse": _FALLING,
        "story_recall": _FALLING | {"per": "story_recall_test"},
        "animals": _FALLING,
        "trails_a": _RISING | _LOG,
        "trails_b": _RISING | _LOG,
    },
}
_KNOWN = {name: feature for members in _MODALITIES.values() for name, feature in members.items()} | {
    **dict.fromkeys(("moca", "ravlt_immediate"), _FALLING),
    **dict.fromkeys(("cdr_sum", "cdr_global", "faq"), _RISING),
}
_DEMENTIA = Outcome(column="diagnosis", reaches=("dementia",), beyond=("age", "sex", "apoe4", "mmse", "cdr_sum"))


class KnownFeature(Feature):
    """A feature of the harmonised table. The keys that are left out keep their usual values."""

    direction: Direction | None = None  # type: ignore[assignment]
    """How it moves as disease advances. Needed only for a column that has no usual direction."""


class AlzheimersProtocol(Protocol):
    """Its columns are the harmonised table's, and `group`: diagnosis, cause and amyloid status in one label."""

    id: Literal["subject"] = "subject"
    """The person. It cannot be changed."""
    time: Literal["visit_date"] = "visit_date"
    """The date that orders a person's visits. It cannot be changed."""
    cohort: str = "cohort"
    """A column of up to 5 studies. By default a model fitted to ADNI is tested on NACC, and the reverse."""
    group: str = "group"
    """The column of which `healthy` and `endpoints` are values. `group` joins diagnosis, cause and amyloid status, as
    in `MCI A+`."""
    healthy: Names = ("CN A-",)
    """Groups that anchor early stages. If fewer than 10 people are in the default, those of unknown amyloid status join
    them, with a warning."""
    endpoints: Names = ("AD dementia A+",)
    """Groups that anchor late stages. If fewer than 10 people are in the default, those of unknown status join them,
    with a warning."""
    covariates: Names = ("age", "sex", "education")
    """Columns whose linear effects are fitted on healthy training people, and removed."""
    modalities: dict[str, _Features] = Field(_MODALITIES, validate_default=True)
    """For each modality a list of its features, or a mapping that changes their keys. By default 21 features in
    `amyloid`, `csf`, `plasma`, `tau`, `mri` and `cognition`, without CDR, since clinicians diagnose by it."""
    least_modalities: int = Field(2, ge=0)
    """A visit is kept if it has this many modalities, or all that its cohort has. Most of NACC's visits have cognition
    alone."""
    outcomes: dict[str, Outcome] = Field(default_factory=lambda: {"dementia": _DEMENTIA})
    """What the stages are judged by. By default the time to dementia, beyond age, sex, APOE, MMSE and the CDR sum."""
    describe: Names = ("apoe4", "amyloid_positive", "cdr_sum")
    """Columns for Table 1, besides the covariates and features."""
    describe_by: str = "diagnosis"
    """The column whose values head Table 1."""

    @property
    def identifying(self) -> list[str]:
        return ["subject", "ptid"]

    @field_validator(
        "modalities",
        mode="before",
        json_schema_input_type=dict[str, list[str] | dict[str, KnownFeature | Direction | None]],
    )
    @classmethod
    def _with_known_keys(cls, modalities: Any) -> Any:
        """Choosing features must not pool tracers by oversight, so each keeps the keys that are not given."""
        if not isinstance(modalities, dict):
            return modalities
        return {modality: _completed(members) for modality, members in modalities.items()}


def _completed(members: Any) -> Any:
    if isinstance(members, list):
        members = dict.fromkeys(map(str, members))
    if not isinstance(members, dict):
        return members
    completed = {}
    for name, given in members.items():
        keys = _from_direction(given) or {}
        completed[str(name).lower()] = _KNOWN.get(str(name).lower(), {}) | keys if isinstance(keys, dict) else keys
    return completed


class TableSource(Protocol, TableFile):
    """A cohort table, one row for each visit."""


class DownloadsSource(AlzheimersProtocol, Downloads):
    """ADNI's and NACC's tables, as they were downloaded."""


class HarmonisedSource(AlzheimersProtocol):
    """The `harmonised` asset of a pipeline on ADNI's or NACC's downloads."""

    kind: Literal["harmonised"] = "harmonised"
    """Selects this source."""
    path: InputPath
    """The other pipeline's folder, `data/<pipeline>/harmonised`."""


class _Simulation(Settings):
    seed: int = Field(0, ge=0)
    """Fixes the simulated disease and its people. The pipeline's own `seed` changes neither."""
    people: int = Field(1000, ge=1, le=100_000)
    """How many people to simulate."""
    subtypes: int = Field(2, ge=1, le=4)
    """The true number of subtypes."""
    axes: int = Field(3, ge=0, le=4)
    """The true number of coordination axes."""


class SimulatedDownloads(AlzheimersProtocol, ReadingRules, _Simulation):
    """Two simulated cohorts, written in ADNI's and NACC's layouts and read as downloads are."""

    kind: Literal["simulated_adni_nacc"] = "simulated_adni_nacc"
    """Selects this source. It leaves its files in `harmonised/downloads/`."""
    people: int = Field(1000, ge=100, le=100_000)
    """How many people to simulate, in the two cohorts together."""


SIMULATED_DESIGN = Design.model_validate(
    {
        "id": "participant",
        "group": "diagnosis",
        "healthy": "control",
        "endpoints": "dementia",
        "covariates": ("age", "sex"),
        "modalities": {
            "plasma": {"abeta_ratio": _FALLING} | dict.fromkeys(("ptau217", "ptau181", "gfap", "nfl"), _RISING | _LOG),
            "pet": {
                **dict.fromkeys(("amyloid_frontal", "amyloid_precuneus"), _RISING),
                **dict.fromkeys(("tau_entorhinal", "tau_temporal", "tau_parietal"), _RISING | _LOG),
            },
            "mri": {
                **dict.fromkeys(
                    ("hippocampus", "entorhinal_thickness", "temporal_thickness", "parietal_thickness"), _FALLING
                ),
                "ventricles": _RISING | _LOG,
            },
            "cognition": {
                **dict.fromkeys(("memory", "executive", "language", "visuospatial"), _FALLING),
                "trails_seconds": _RISING | _LOG,
            },
        },
    }
)
"""The columns of the simulated table."""


class SimulatedSource(_Simulation):
    """A simulated table with known stages, subtypes and axes."""

    kind: Literal["simulated"] = "simulated"
    """Selects this source."""
    activation: Literal["staged", "constant"] = "staged"
    """Whether the axes open at some stage, or act alike at all. Constant axes cannot be identified."""
    missing_modalities: float = Field(0.2, ge=0, lt=1)
    """The chance that a visit lacks a given modality."""
    repeat_visits: float = Field(0.2, ge=0, le=1)
    """The share of people who come a second time."""


Source = TableSource | DownloadsSource | HarmonisedSource | SimulatedSource | SimulatedDownloads


def protocol_of(source: Source) -> Protocol:
    return Protocol(**dict(SIMULATED_DESIGN), time="age") if isinstance(source, SimulatedSource) else source


class ModelSettings(Settings):
    """The structure of the model: its subtypes, axes, ordering prior and resolution."""

    subtypes: int | Literal["auto"] = 2
    """From 1 to 6. `auto` takes the simplest within one standard error of the best likelihood on a held-out third, and
    the report shows each candidate."""
    axes: int | Literal["auto"] = 2
    """Coordination axes, from 0 to 8, or `auto` as for `subtypes`."""
    activations: Literal["by_subtype", "shared"] = "by_subtype"
    """Whether each subtype has activation curves of its own."""
    order: Names = ()
    """Modalities in the order in which they are expected to change. The report says where the data overruled it."""
    order_strength: float = Field(1.0, ge=0)
    """The weight of that order in the prior. It does not grow with the cohort."""
    endpoint_subtypes: dict[str, tuple[int, ...]] = Field(default_factory=dict)
    """The subtypes, counted from 1, that an endpoint group may have, as `{ad: [1], ftd: [2]}`. By default, any."""
    grid_points: int = Field(31, ge=11, le=61)
    """Stages on the grid."""
    components: int = Field(12, ge=3, le=16)
    """Velocity components in each trajectory."""

    @field_validator("subtypes", "axes", mode="before")
    @classmethod
    def _count_or_auto(cls, count: Any, info: Any) -> Any:
        least, most = (1, MAX_SUBTYPES) if info.field_name == "subtypes" else (0, MAX_AXES)
        if str(count).lower() == "auto":
            return "auto"
        if not (str(count).isdecimal() and least <= int(count) <= most):
            raise ValueError(f"Expected a whole number from {least} to {most}, or auto.")
        return int(count)

    def within(self, design: Design) -> Self:
        """These settings, for a design that has lost features."""
        order = tuple(name for name in self.order if name in design.modalities)
        axes = self.axes if self.axes == "auto" else min(self.axes, len(design.features))
        return self.model_copy(update={"order": order if len(order) > 1 else (), "axes": axes})

    def conflicts(self, design: Design) -> list[str]:
        """What these settings ask that the design cannot give."""
        faults = []
        if unknown := [name for name in self.order if name not in design.modalities]:
            faults.append(f"model.order: no modality {listing(unknown)}. Use {listing(list(design.modalities), 15)}.")
        if len(set(self.order)) != len(self.order) or len(self.order) == 1:
            faults.append("model.order: name two or more modalities, each once.")
        if self.axes != "auto" and self.axes > len(design.features):
            faults.append(f"model.axes: at most one for each of the {len(design.features)} features.")
        for group, permitted in self.endpoint_subtypes.items():
            if group not in design.endpoints:
                faults.append(f"model.endpoint_subtypes: '{group}' is not listed under source.endpoints.")
            elif self.subtypes == "auto" or not permitted or not set(permitted) <= set(range(1, self.subtypes + 1)):
                faults.append(f"model.endpoint_subtypes.{group}: expected numbers from 1 to a fixed model.subtypes.")
        return faults


class TrainingSettings(Settings):
    """How long to fit, in steps, so that the time hardly grows with the cohort."""

    restarts: int = Field(8, ge=1)
    """Of the warm start. Raise it for four subtypes or more."""
    steps: int = Field(300, ge=1)
    """Gradient steps for the posterior, rounded up to epochs of 25."""
    encoder_steps: int = Field(150, ge=1)
    """Gradient steps for the encoder, rounded up to epochs of 25. A model with fewer than two axes has no encoder."""
    batch_size: int = Field(512, ge=16)
    """Visits in each step for the posterior. A smaller cohort is used whole."""
    learning_rate: float = Field(0.03, gt=0, le=1)
    """Adam's peak rate for the posterior."""


class FoldSettings(Settings):
    """Cross-validation. A person's fold follows from their identifier and the seed alone."""

    count: int = Field(5, ge=2, le=20)
    """How many folds."""


class StabilitySettings(Settings):
    """Refits, which measure how stable the model is and widen its curves' bands."""

    resamples: int = Field(10, ge=0, le=1000)
    """How many times the model is fitted again, to people drawn with replacement. 0 skips the refits."""


class ReportSettings(Settings):
    """The report's wording."""

    title: str = "Stages, subtypes and coordination axes"
    """The report's heading."""


def _kind(source: Any) -> str:
    return str(source.get("kind", "table") if isinstance(source, dict) else getattr(source, "kind", "table"))


_NAMES_ITS_KIND = Field(json_schema_extra={"required": ["kind"]})  # or an editor could not tell it from a table


class ElpacSettings(PipelineSettings):
    """An ELPAC pipeline. It is restricted by default if it reads ADNI's or NACC's downloads or identifiers."""

    source: Annotated[
        Annotated[TableSource, Tag("<table>")]
        | Annotated[DownloadsSource, Tag("<adni_nacc>"), _NAMES_ITS_KIND]
        | Annotated[HarmonisedSource, Tag("<harmonised>"), _NAMES_ITS_KIND]
        | Annotated[SimulatedSource, Tag("<simulated>"), _NAMES_ITS_KIND]
        | Annotated[SimulatedDownloads, Tag("<simulated_adni_nacc>"), _NAMES_ITS_KIND],
        Discriminator(
            lambda source: f"<{_kind(source)}>",
            custom_error_type="unknown_kind",
            custom_error_message="Expected a `kind` of table, adni_nacc, harmonised, simulated or simulated_adni_nacc.",
        ),
    ]
    """Where the visits come from, and what each column is. Its `kind` is `table` unless it says otherwise."""
    model: ModelSettings = ModelSettings()
    training: TrainingSettings = TrainingSettings()
    folds: FoldSettings = FoldSettings()
    stability: StabilitySettings = StabilitySettings()
    evaluation: Intervals = Intervals()
    report: ReportSettings = ReportSettings()

    @model_validator(mode="before")
    @classmethod
    def _restricted_by_default(cls, data: Any) -> Any:
        """ADNI's and NACC's data is restricted, also where it comes as a table of the user's own."""
        if not (isinstance(data, dict) and isinstance(source := data.get("source"), dict)):
            return data
        theirs = (
            _kind(source) in ("adni_nacc", "harmonised") or str(source.get("id")).lower() in _RESTRICTED_IDENTIFIERS
        )
        return data | {"restricted": True} if theirs and data.get("restricted") is None else data

    @model_validator(mode="after")
    def _model_suits_source(self) -> Self:
        if faults := self.model.conflicts(protocol_of(self.source)):
            raise ValueError("\n".join(faults))
        return self
