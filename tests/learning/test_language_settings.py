"""No test here opens a connection."""

import sys

import pytest
from pydantic import ValidationError

from studyline.errors import InputError
from studyline.learning.language.client import Client
from studyline.learning.language.endpoint import Endpoint
from studyline.learning.language.settings import LanguageModel, refuse_unapproved
from studyline.settings import parse

SERVED = {"name": "m", "endpoint": "http://127.0.0.1:8000/v1"}
PRICED = SERVED | {"prompt_price": 1, "reply_price": 2, "spending_cap": 5}


def test_a_bare_string_is_a_name_and_paths_start_at_the_workspace(tmp_path):
    assert parse(LanguageModel, "lab/model", "p.yaml").label == "lab/model"
    assert parse(LanguageModel, {"path": "weights"}, "p.yaml", tmp_path).path == tmp_path / "weights"


@pytest.mark.parametrize(
    ("written", "remedy"),
    [
        ({}, "either name"),
        ({"name": "m", "path": "w"}, "either name"),
        ({"path": "w", "endpoint": SERVED["endpoint"]}, "in place of path"),
        ({"name": "m", "key_variable": "KEY"}, "Add endpoint"),
        (SERVED | {"revision": "main"}, "has a revision"),
        (SERVED | {"endpoint": "127.0.0.1:8000"}, "base URL"),
        (SERVED | {"endpoint": "http://127.0.0.1:99999"}, "out of range"),
        (SERVED | {"spending_cap": 1, "prompt_price": 1}, "reply_price"),
        (SERVED | {"options": {"stream": True}}, "Remove stream"),
        (SERVED | {"options": {"max_tokens": "many"}}, "whole number"),
        (PRICED | {"options": {"max_tokens": None}}, "max_completion_tokens"),
        (SERVED | {"concurency": 2}, "Did you mean 'concurrency'"),
    ],
)
def test_mistakes_name_their_remedy(written, remedy):
    with pytest.raises(InputError, match=remedy):
        parse(LanguageModel, written, "p.yaml")


@pytest.mark.parametrize(
    "written",
    [
        {"key_variable": "sk-SECRET"},
        {"key_variable": "hf_abcSECRET"},
        {"key_variable": "SECRET0123456789ABCDEF"},
        {"endpoint": "http://me:SECRET@localhost/v1"},
        {"endpoint": "http://localhost/v1?key=SECRET"},
        {"endpoint": "http://localhost/v1#SECRET"},
        {"options": {"api_key": "SECRET"}},
        {"api_key": "SECRET"},
    ],
)
def test_a_key_in_the_file_is_refused_and_not_repeated(written):
    with pytest.raises(InputError) as parsed:
        parse(LanguageModel, SERVED | written, "p.yaml")
    with pytest.raises(ValidationError) as built:
        LanguageModel(**SERVED | written)
    assert "SECRET" not in f"{parsed.value}{built.value}"


def test_only_a_local_model_needs_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    parse(LanguageModel, SERVED, "p.yaml")
    with pytest.raises(InputError, match=r'pip install "studyline\[language]"'):
        parse(LanguageModel, "lab/model", "p.yaml")


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:80", "127.0.0.1:8000", "127.8.0.1", "[::1]:8000"])
def test_loopback_needs_no_approval(host):
    refuse_unapproved(LanguageModel(name="m", endpoint=f"http://{host}/v1"), True, [])


@pytest.mark.parametrize("host", ["models.invalid", "localhost.invalid", "127.0.0.1.invalid", "192.0.2.1"])
def test_restricted_data_goes_only_to_a_host_approved_by_name(host):
    model = LanguageModel(name="m", endpoint=f"https://{host}:8443/v1")
    refuse_unapproved(model, False, [])
    refuse_unapproved(model, True, [host.upper()])
    with pytest.raises(ValueError, match=f"add {host} to approved_endpoints"):
        refuse_unapproved(model, True, ["invalid", f"a.{host}"])
    with pytest.raises(InputError, match="approved_endpoints"):
        Client(model, restricted=True)


def test_restricted_data_takes_no_proxy(monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", "localhost")
    model = LanguageModel(name="m", endpoint="https://models.invalid/v1")
    assert Endpoint(model, restricted=False)._session.proxies["https"] == "http://proxy.invalid"
    assert not Endpoint(model, restricted=True)._session.proxies
