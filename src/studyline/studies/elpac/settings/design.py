"""What each column of a cohort table is to the model."""

from collections import Counter
from collections.abc import Collection
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, field_validator, model_validator

from studyline.errors import listing
from studyline.settings import Names, Settings

MAX_FEATURES = 200
Direction = Literal["up", "down", "free"]
RISING, FALLING = {"direction": "up"}, {"direction": "down"}
LOG = {"transform": "log"}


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


def from_direction(data: Any) -> Any:
    return {"direction": data} if isinstance(data, str) else data


FeatureKeys = dict[str, Annotated[Feature, BeforeValidator(from_direction, json_schema_input_type=Feature | Direction)]]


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
    modalities: dict[str, FeatureKeys]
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
