"""Where a workspace keeps its records, and at which addresses they are shown."""

import os
import re
from dataclasses import dataclass
from typing import Annotated, Self
from urllib.parse import quote

from pydantic import AfterValidator, field_validator

from studyline.orchestration.workspace import Workspace, write_whole
from studyline.settings import Settings, expand_variables, parse
from studyline.yaml_files import read_yaml

FILE = "studyline.yaml"
USUAL_PORT = 3000
_Expanded = Annotated[str, AfterValidator(expand_variables)]


class Services(Settings):
    """`studyline.yaml`, which is optional. Without it, the records are SQLite files in the workspace."""

    dagster: _Expanded | None = None
    """A PostgreSQL database for Dagster's records."""
    mlflow: _Expanded | None = None
    """An MLflow server. By default, any that MLFLOW_TRACKING_URI names."""

    @field_validator("dagster")
    @classmethod
    def _postgresql(cls, url: str) -> str:
        if not (scheme := re.match(r"postgres(ql)?(\+psycopg2)?://", url)):
            raise ValueError("Expected postgresql://USER@HOST/DATABASE.")
        return f"postgresql+psycopg2://{_quote_password(url[scheme.end() :])}"  # the plain one asks for another driver

    @field_validator("mlflow")
    @classmethod
    def _server(cls, url: str) -> str:
        if not _is_server(url):
            raise ValueError("Expected a server's address, such as http://head:5000.")
        scheme, _, rest = url.partition("://")
        return f"{scheme}://{_quote_password(rest)}".rstrip("/")

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        file, ambient = workspace.root / FILE, os.environ.get("MLFLOW_TRACKING_URI", "")
        written = read_yaml(file, FILE) if file.is_file() else None
        if not isinstance(written or {}, dict):
            return parse(cls, written, FILE)
        return parse(cls, ({"mlflow": ambient} if _is_server(ambient) else {}) | (written or {}), FILE)


@dataclass(frozen=True)
class Addresses:
    """Those of `studyline ui`, on three ports in a row. The first is remembered, so that every run's links work."""

    port: int
    mlflow_server: str | None

    @classmethod
    def of(cls, workspace: Workspace) -> Self:
        file = workspace.dagster_home / "port"
        remembered = file.read_text() if file.is_file() else ""
        return cls(int(remembered) if remembered.isdecimal() else USUAL_PORT, Services.of(workspace).mlflow)

    def remember(self, workspace: Workspace) -> None:
        write_whole(workspace.dagster_home / "port", str(self.port))

    @property
    def ports(self) -> dict[str, int]:
        return {name: self.port + offset for offset, name in enumerate(("dagster", "mlflow", "reports"))}

    @property
    def dagster(self) -> str:
        return self._local("dagster")

    @property
    def mlflow(self) -> str:
        return without_password(self.mlflow_server) if self.mlflow_server else self._local("mlflow")

    @property
    def reports(self) -> str:
        return self._local("reports")

    def _local(self, name: str) -> str:
        return f"http://127.0.0.1:{self.ports[name]}"


@dataclass(frozen=True)
class DagsterRun:
    id: str
    server: str

    @property
    def url(self) -> str:
        return f"{self.server.rstrip('/')}/runs/{self.id}"


def without_password(url: str) -> str:
    return re.sub(r"//[^/]*@", "//", url)


def _quote_password(address: str) -> str:
    """One that comes from a variable is seldom escaped."""
    return re.sub(r"^([^:]*:)(.*)(?=@)", lambda found: found[1] + quote(found[2], safe="%"), address)


def _is_server(url: str) -> bool:
    return url.startswith(("http://", "https://"))
