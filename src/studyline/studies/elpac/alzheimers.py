"""The protocol that ADNI and NACC downloads get unless the pipeline file says otherwise."""

from typing import Any, Literal

from pydantic import Field, field_validator

from studyline.settings import Names
from studyline.studies.elpac.design import Feature
from studyline.studies.elpac.protocol import Outcome, Protocol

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


class AlzheimersProtocol(Protocol):
    """Its columns are the harmonised table's, and `group`: diagnosis, cause and amyloid status in one label."""

    id: Literal["subject"] = "subject"
    time: Literal["visit_date"] = "visit_date"
    cohort: str = "cohort"
    group: str = "group"
    healthy: Names = ("CN A-",)
    endpoints: Names = ("AD dementia A+",)
    covariates: Names = ("age", "sex", "education")
    modalities: dict[str, dict[str, Feature]] = Field(_MODALITIES, validate_default=True)
    least_modalities: int = Field(2, ge=0)
    outcomes: dict[str, Outcome] = Field(default_factory=lambda: {"dementia": _DEMENTIA})
    describe: Names = ("apoe4", "amyloid_positive", "cdr_sum")
    describe_by: str = "diagnosis"

    @property
    def identifying(self) -> list[str]:
        return ["subject", "ptid"]

    @field_validator("modalities", mode="before")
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
        keys = {"direction": given} if isinstance(given, str) else given or {}
        completed[str(name).lower()] = _KNOWN.get(str(name).lower(), {}) | keys if isinstance(keys, dict) else keys
    return completed
