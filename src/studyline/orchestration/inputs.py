"""The hashes of a pipeline's inputs. One that is absent, as on a colleague's machine, stands on its recorded hash."""

import json
from functools import cached_property

from pydantic import BaseModel

from studyline.errors import InputError
from studyline.hashing import hash_path, hash_text
from studyline.orchestration.pipeline import Link, Pipeline
from studyline.orchestration.store import stored_files
from studyline.orchestration.study import Asset
from studyline.orchestration.workspace import write_whole

FORMAT = 1


class _Seen(BaseModel):
    path: str
    sha256: str


class _Record(BaseModel):
    """`inputs.json`, which Git keeps."""

    format: int = FORMAT
    inputs: dict[str, _Seen] = {}


class Inputs:
    """Each is hashed once, when first asked for."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._paths = pipeline, pipeline.inputs
        self._file = pipeline.workspace.data / pipeline.name / "inputs.json"

    @cached_property
    def hashes(self) -> dict[str, str]:
        hashes, faults = {}, []
        for key in self._paths:
            try:
                hashes[key] = self._recorded[key] if key in self.absent else self._hash(key)
            except OSError as error:
                if key in self._pipeline.links:  # its pipeline has yet to make it
                    hashes[key] = ""
                else:
                    faults.append(
                        f"{self._name(key)}: cannot read {self._shown(key)}: {error.strerror}. "
                        "A relative path starts at the workspace."
                    )
        if faults:
            raise InputError(*faults)
        return hashes

    @cached_property
    def absent(self) -> list[str]:
        """The keys of those that stand on their recorded hash. One that another pipeline can make here does not."""
        links = self._pipeline.links
        return [
            key
            for key, path in self._paths.items()
            if not path.exists() and key in self._recorded and not (key in links and _can_be_made(links[key]))
        ]

    def read_by(self, asset: Asset) -> list[str]:
        """A report that takes the settings whole only describes the inputs."""
        if asset.role != "report" and type(self._pipeline.settings) in asset.parameters.values():
            return list(self._paths)
        sections = tuple(f"{key}." for key in asset.setting_keys(self._pipeline.settings).values())
        return [key for key in self._paths if f"{key}.".startswith(sections)]

    def links_of(self, *assets: Asset) -> list[Link]:
        """Each once."""
        links, keys = self._pipeline.links, (key for asset in assets for key in self.read_by(asset))
        return list({links[key].label: links[key] for key in keys if key in links and key not in self.absent}.values())

    def describe_absence(self, key: str) -> str:
        return f"{self._name(key)}: {self._shown(key)} is not here"

    def refuse_absent(self, asset: Asset, reasons: list[str]) -> None:
        if faults := [
            f"{self.describe_absence(key)}, and {asset.name} must run, because {'; '.join(reasons)}. Put it there, or "
            "get the outputs with `dvc pull`, if they were shared."
            for key in self.read_by(asset)
            if key in self.absent
        ]:
            raise InputError(*faults)

    def refuse_changed(self, asset: Asset) -> None:
        for key in self.read_by(asset):
            if not self._paths[key].exists() or self._hash(key) != self.hashes[key]:
                raise InputError(f"{self._shown(key)} changed during the run. Run again once it is saved.")

    def record(self) -> None:
        """The caller holds the pipeline's lock."""
        if written := self._pipeline.written_inputs:
            seen = {key: _Seen(path=path, sha256=self.hashes[key]) for key, path in written.items()}
            if seen != self._read().inputs:
                write_whole(self._file, _Record(inputs=seen).model_dump_json(indent=1) + "\n")

    @cached_property
    def _recorded(self) -> dict[str, str]:
        """Only under the same path, so that a misspelt one is still a fault."""
        written = self._pipeline.written_inputs
        return {key: seen.sha256 for key, seen in self._read().inputs.items() if seen.path == written.get(key)}

    def _read(self) -> _Record:
        """Empty if it is absent or damaged."""
        try:
            if (stored := json.loads(self._file.read_bytes()))["format"] > FORMAT:
                raise InputError(f"{self._file} was written by a newer Studyline. Upgrade, or delete it.")
            return _Record.model_validate(stored)
        except (OSError, ValueError, TypeError, KeyError):
            return _Record()

    def _hash(self, key: str) -> str:
        path, link = self._paths[key], self._pipeline.links.get(key)
        if link and path.samefile(link.folder):  # its manifest changes whenever it is computed
            return hash_text(json.dumps(stored_files(path)))
        return hash_path(path)

    def _name(self, key: str) -> str:
        return f"{self._pipeline.file.name}: {key}"

    def _shown(self, key: str) -> str:
        return self._pipeline.workspace.relative(self._paths[key])


def _can_be_made(link: Link) -> bool:
    upstream = link.pipeline
    return all(
        path.exists() or (key in upstream.links and _can_be_made(upstream.links[key]))
        for key, path in upstream.inputs.items()
    )
