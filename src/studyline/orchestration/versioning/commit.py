"""`dvc add` and `dvc commit` in one short process: `commit.py STAGE STALE_OUTPUTS [INPUT...]`.

DVC's own commands will not do. They refuse to run under `dvc repro` or while an input is absent, and they rewrite
`dvc.lock` in place, which a kill or a full disk would leave empty.
"""

import json
import sys
from pathlib import Path
from typing import Any

from dvc.exceptions import DvcException
from dvc.output import OutputAlreadyTrackedError
from dvc.repo import Repo
from dvc.stage.serialize import to_lockfile, to_single_stage_file
from dvc.utils.serialize import dumps_yaml, parse_yaml_for_update

from studyline.orchestration.workspace import write_whole


def add(repo: Any, path: Path) -> None:
    pointer = path.with_name(f"{path.name}.dvc")
    if pointer.exists():
        stage = repo.stage.load_one(str(pointer))
    else:
        stage = repo.stage.create(
            single_stage=True, validate=False, fname=str(pointer), wdir=str(path.parent), outs=[path.name]
        )
    try:
        _cache(stage.outs)
    except OutputAlreadyTrackedError:  # Git versions it
        return
    write_whole(pointer, dumps_yaml(to_single_stage_file(stage)))


def commit(repo: Any, name: str, stale: list[str]) -> None:
    """Stale outputs keep any hash that they had. The stage then gets no dependencies', so DVC knows that it is due."""
    stage = repo.stage.load_one("dvc.yaml", name)
    for out in stage.outs:
        out.use_cache = True  # `dvc.yaml` says so only once `dvc.lock` has its hash
    stage.save_deps(allow_missing=True)
    stage.deps = [dep for dep in stage.deps if dep.hash_info and not stale]
    _cache([out for out in stage.outs if out.def_path not in stale])
    stage.outs = [out for out in stage.outs if out.hash_info]
    file = Path("dvc.lock")
    lock = parse_yaml_for_update(file.read_text(encoding="utf-8") if file.exists() else "", str(file))
    lock.setdefault("schema", "2.0")
    lock.setdefault("stages", {}).update(to_lockfile(stage))
    write_whole(file, dumps_yaml(lock))


def _cache(outs: list[Any]) -> None:
    for out in outs:
        out.save()
        out.commit(relink=False)


def main(stage: str, stale: str, *inputs: str) -> None:
    try:
        with Repo(_wait_for_lock=True) as repo, repo.lock:
            for path in inputs:
                add(repo, Path(path))
            commit(repo, stage, json.loads(stale))
    except (DvcException, OSError) as error:
        sys.exit(" ".join(str(error).split()))


if __name__ == "__main__":
    main(*sys.argv[1:])
