"""What an asset's output depends on, and how to say what changed."""

from pydantic import BaseModel

from studyline.errors import listing
from studyline.hashing import hash_text


class Ingredients(BaseModel):
    upstream: dict[str, str] = {}
    """The content hash of each asset that it reads."""
    inputs: dict[str, str] = {}
    """The content hash of each of the user's files, by its setting's key."""
    settings: dict[str, str] = {}
    """Resolved values as JSON, defaults included. Their order counts, as that of features does."""
    code: dict[str, str] = {}

    @property
    def fingerprint(self) -> str:
        return hash_text(self.model_dump_json())

    def changes_since(self, earlier: "Ingredients") -> list[str]:
        reasons = [f"the input {key} changed" for key in _differing(self.inputs, earlier.inputs)]
        keys = _differing(self.settings, earlier.settings)
        if changes := [
            f"{key} went from {earlier.settings.get(key, 'unset')} to {self.settings.get(key, 'unset')}" for key in keys
        ]:
            reasons.append(listing(changes, 3))
        elif list(self.settings) != list(earlier.settings):
            reasons.append("the order of its settings changed")
        if modules := _differing(self.code, earlier.code):
            reasons.append(f"the code of {listing(modules, 3)} changed")
        if assets := _differing(self.upstream, earlier.upstream):
            reasons.append(f"{listing(assets)} changed upstream")
        return reasons


def _differing(now: dict[str, str], before: dict[str, str]) -> list[str]:
    return [key for key in now | before if now.get(key) != before.get(key)]
