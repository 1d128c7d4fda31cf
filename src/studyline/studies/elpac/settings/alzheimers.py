"""The protocol that ADNI's and NACC's harmonised table has by default."""

from typing import Any, Literal

from pydantic import Field, field_validator

from studyline.settings import Names
from studyline.studies.elpac.settings.design import (
    FALLING,
    LOG,
    RISING,
    Direction,
    Feature,
    FeatureKeys,
    from_direction,
)
from studyline.studies.elpac.settings.protocol import Outcome, Protocol

_MRI = {"per": "mri_method", "batch": "site"}
_VOLUME = _MRI | {"head_size": "icv"}

_MODALITIES = {
    "amyloid": {"centiloids": RISING},
    "csf": {
        "csf_abeta42": FALLING | LOG | {"per": "csf_abeta42_assay"},
        "csf_ptau": RISING | LOG | {"per": "csf_ptau_assay"},
        "csf_tau": RISING | LOG | {"per": "csf_tau_assay"},
    },
    "plasma": {
        "plasma_abeta_ratio": FALLING | LOG,
        "plasma_ptau217": RISING | LOG,
        "plasma_gfap": RISING | LOG | {"per": "plasma_gfap_assay"},
        "plasma_nfl": RISING | LOG | {"per": "plasma_nfl_assay"},
    },
    "tau": dict.fromkeys(("tau_entorhinal", "tau_meta_temporal"), RISING | LOG | {"per": "tau_tracer"}),
    "mri": {
        **dict.fromkeys(("hippocampus", "entorhinal", "fusiform", "middle_temporal"), FALLING | _VOLUME),
        "ventricles": RISING | LOG | _VOLUME,
        "entorhinal_thickness": FALLING | _MRI,
    },
    # CDR is left out, since clinicians diagnose by it.
    "cognition": {
        "mmse": FALLING,
        "story_recall": FALLING | {"per": "story_recall_test"},
        "animals": FALLING,
        "trails_a": RISING | LOG,
        "trails_b": RISING | LOG,
    },
}
_KNOWN = {name: feature for members in _MODALITIES.values() for name, feature in members.items()} | {
    **dict.fromkeys(("moca", "ravlt_immediate"), FALLING),
    **dict.fromkeys(("cdr_sum", "cdr_global", "faq"), RISING),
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
    modalities: dict[str, FeatureKeys] = Field(_MODALITIES, validate_default=True)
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
        keys = from_direction(given) or {}
        completed[str(name).lower()] = _KNOWN.get(str(name).lower(), {}) | keys if isinstance(keys, dict) else keys
    return completed
