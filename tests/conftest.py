import os
import re
import runpy
import sys
from contextlib import redirect_stderr, suppress
from functools import cache
from importlib import import_module
from pathlib import Path

import pytest

from studyline.learning.language.architectures import ARCHITECTURES
from studyline.learning.language.settings import Pretrained
from studyline.startup import quicken_imports

quicken_imports()

# TORAX loads absl, whose handler closes the stream that it first saw, unless that is the process's own.
with suppress(ModuleNotFoundError), redirect_stderr(sys.__stderr__):
    import_module("absl.logging")

# DVC runs `studyline` by name, and tests must not depend on the user's Git identity.
os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
for role in ("AUTHOR", "COMMITTER"):
    os.environ |= {f"GIT_{role}_NAME": "tests", f"GIT_{role}_EMAIL": "tests@example.invalid"}


@pytest.fixture(scope="session", autouse=True)
def _private_dvc_cache(tmp_path_factory):
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc"))


@pytest.fixture(scope="session")
def checkout():
    return Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def blocks(checkout):
    """The code blocks of one language in a docs page."""

    def find(page, language):
        return re.findall(rf"^```{language}\n(.*?)^```$", (checkout / "docs" / page).read_text(), re.S | re.M)

    return find


@pytest.fixture(scope="session")
def open_data():
    if "STUDYLINE_OPEN_DATA" not in os.environ:
        pytest.skip("STUDYLINE_OPEN_DATA does not name the folder of open data")
    return Path(os.environ["STUDYLINE_OPEN_DATA"])


@pytest.fixture(scope="session")
def serve(checkout):
    return runpy.run_path(str(checkout / "tests/learning/mock_endpoint.py"))["serve"]


@pytest.fixture(scope="session")
def small_encoder(checkout, tmp_path_factory):
    """The folder of a cross-encoder, a bi-encoder or a T5 with random weights."""
    write = runpy.run_path(str(checkout / "tests/learning/small_models.py"))["write_encoder"]
    return cache(lambda architecture, **changes: write(tmp_path_factory.mktemp("encoder"), architecture, **changes))


@pytest.fixture(scope="session")
def small_model(checkout, tmp_path_factory):
    """The settings that name a language model with random weights, by its architecture."""
    write = runpy.run_path(str(checkout / "tests/learning/small_models.py"))["write_model"]

    @cache
    def make(kind="llama", **changes):
        return Pretrained(path=write(tmp_path_factory.mktemp(kind), kind, **changes))

    return make


@pytest.fixture(scope="session")
def named_model(small_model):
    """Likewise, or with a pretrained model's name."""
    names = {"distilgpt2": "distilbert/distilgpt2", "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct"}
    return lambda kind: Pretrained(name=names[kind]) if kind in names else small_model(kind)


_REAL = [pytest.param(name, marks=pytest.mark.slow) for name in ("distilgpt2", "smollm2")]


@pytest.fixture(params=["gpt2", "llama", *_REAL])
def decoder(request, named_model):
    """Both families, small and then with real weights."""
    yield from _loaded(named_model(request.param))


@pytest.fixture(params=[*ARCHITECTURES, *_REAL])
def any_decoder(request, named_model):
    yield from _loaded(named_model(request.param))


def _loaded(pretrained):
    from studyline.learning.language.decoder import Decoder
    from studyline.learning.threads import torch_threads

    with torch_threads(1):
        yield Decoder.load(pretrained)
