"""Leads by name. A lead's place in a file says nothing: even PTB-XL's own page lists aVR and aVL the wrong way."""

import re

LIMB_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF")
LEADS = (*LIMB_LEADS, "V1", "V2", "V3", "V4", "V5", "V6")

_SPELLINGS = {lead.lower(): lead for lead in LEADS}
_SPELLINGS |= {f"d{name}": lead for number, lead in enumerate(LEADS[:3], 1) for name in (lead.lower(), number)}
_SPELLINGS |= {f"c{number}": f"V{number}" for number in range(1, 7)}  # as IEC labels the chest electrodes
_OTHER_SIGNALS = re.compile(r"resp|pleth|ppg|abp|\bart\b|\bbp\b|cvp|pap|spo2|eeg|emg|eog|pcg|scg|acc|temp", re.I)


def standard_name(written: str) -> str | None:
    """One of `LEADS`, or None for a name such as ECG1, V or MLII, which leaves the electrodes' places open."""
    # A hyphen may be a minus sign, as in -aVR and I-II.
    bare = re.sub(r"^((mdc|e[ck]g|lead)-?)+|(?<=[vc])-(?=\d)", "", re.sub(r"[\s_:.]+", "", written.lower()))
    return _SPELLINGS.get(bare)


def is_other_signal(written: str) -> bool:
    return bool(_OTHER_SIGNALS.search(written))
