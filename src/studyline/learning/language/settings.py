"""Which language model to ask, and where restricted data may go. Nothing heavy is imported here."""

import re
from collections.abc import Collection
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Field, JsonValue, model_validator

from studyline.errors import listing, missing_extra
from studyline.settings import InputPath, Settings

# Narrow, so that no two URL parsers can disagree about the host.
_URL = re.compile(r"https?://([\w.-]+|\[[\da-f:.]+])(:\d{1,5})?(/[\w.~%:/-]*)?", re.ASCII | re.IGNORECASE)
DRAFTED_MODEL = """\
pretrained:    # small enough for a CPU. Name any other, or give a folder as path
  name: distilbert/distilgpt2
  revision: 2290a62682d06624634c1f46a6ad5be0f47f38aa"""
_REPLY_LIMITS = ("max_tokens", "max_completion_tokens")


def _check_endpoint(url: str) -> str:
    if not _URL.fullmatch(url) or urlsplit(url).port == 0:
        raise ValueError(
            "Expected a base URL such as http://127.0.0.1:8000/v1, without credentials, query or fragment. "
            "Put a key in an environment variable, and name that in key_variable."
        )
    return url.rstrip("/").removesuffix("/chat/completions")


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z\d_]*", name) or re.search(r"[^_]{20}", name):
        raise ValueError(
            "Expected the name of an environment variable, in capitals, such as OPENAI_API_KEY. "
            "If this is the key itself, take it out of the file and export it."
        )
    return name


def _check_options(options: dict[str, JsonValue]) -> dict[str, JsonValue]:
    if "api_key" in options:
        raise ValueError("A key is never stored. Export it, and name its variable in key_variable.")
    if fixed := sorted(options.keys() & {"messages", "model", "n", "stream", "truncate_prompt_tokens"}):
        raise ValueError(f"Remove {listing(fixed)}: each request sends one whole prompt, for one whole reply.")
    if any(not isinstance(options.get(key), int | None) for key in _REPLY_LIMITS):
        raise ValueError("Expected a whole number or null for max_tokens and max_completion_tokens.")
    return options


class ModelSource(Settings):
    """Where a model's weights are."""

    # A model validator cannot tell the schema of its shorthand. Keywords about properties do not apply to a string.
    model_config = ConfigDict(hide_input_in_errors=True, json_schema_extra={"type": ["object", "string"]})

    name: str | None = Field(None, min_length=1)
    """A Hugging Face id."""
    path: InputPath | None = None
    """A folder of weights that `save_pretrained` wrote, in place of a name."""
    revision: str | None = Field(None, min_length=1)
    """A commit on the hub; by default the one already downloaded, or else the newest. Pin it, so that a colleague gets
    the same weights."""

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, data: Any) -> Any:
        return {"name": data} if isinstance(data, str) else data

    @property
    def label(self) -> str:
        """What messages and reports call it."""
        return self.path.name if self.path else str(self.name)


class Pretrained(ModelSource):
    """A causal language model whose layers a study opens. A bare string is its name."""

    precision: Literal["float32", "bfloat16"] = "float32"
    """Of its weights and activations. bfloat16 halves the memory, but is slow on most CPUs."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.name is None) == (self.path is None):
            raise ValueError("Give either name, for a model on the hub, or path, for a folder.")
        if self.revision and self.path:
            raise ValueError("Only a model from the hub has a revision. Remove it.")
        return self

    @classmethod
    def named(cls, model: str | Path) -> Self:
        """From a command line or a notebook: a folder if there is one, or else a name on the hub."""
        return cls(path=Path(model)) if Path(model).is_dir() or isinstance(model, Path) else cls(name=model)


class LanguageModel(ModelSource):
    """A model on this machine, or one behind an OpenAI-compatible endpoint. A bare string is its name."""

    name: str | None = Field(None, min_length=1)
    """A Hugging Face id, or the endpoint's name for the model."""
    endpoint: Annotated[str, AfterValidator(_check_endpoint)] | None = None
    """The base URL of an OpenAI-compatible server, such as vLLM or llama.cpp: `http://127.0.0.1:8000/v1`."""
    key_variable: Annotated[str, AfterValidator(_check_variable)] | None = None
    """The name of the environment variable that holds the key, which is itself never stored. Without it, no key is
    sent."""
    context_tokens: int | None = Field(None, ge=1)
    """The most tokens in a prompt and its reply together, if fewer than the model's own limit. Set it for a server that
    cuts prompts silently."""
    concurrency: int = Field(4, ge=1, le=256)
    """Requests that an endpoint is sent at once."""
    batch_size: int | None = Field(None, ge=1)
    """Prompts that a local model answers at once; by default 1 on the CPU and 8 on a GPU. It runs on `compute.device`,
    with `compute.threads`."""
    precision: Literal["float32", "bfloat16"] | None = None
    """Of a local model; by default float32, or a chat model's own on a GPU. bfloat16 halves the memory. It is two or
    three times faster on CPUs that have it, and far slower on others."""
    retries: int = Field(5, ge=0)
    """Further attempts after a lost connection or a passing fault of the endpoint."""
    timeout_s: float = Field(300, gt=0)
    """How long to wait for an endpoint's reply, in seconds."""
    prompt_price: float | None = Field(None, ge=0)
    """The price of a million prompt tokens, in any currency."""
    reply_price: float | None = Field(None, ge=0)
    """The price of a million reply tokens, in the same currency."""
    spending_cap: float | None = Field(None, ge=0)
    """The most that one step may spend on this model. No call is made that could take the cost beyond it."""
    image_tokens: int = Field(5000, ge=1)
    """The most tokens that one image is charged as, which the cap sets aside for it."""
    options: Annotated[dict[str, JsonValue], AfterValidator(_check_options)] = Field(default_factory=dict)
    """More fields for each request to an endpoint, which override temperature and max_tokens. Null removes one, as in
    `{max_tokens: null, max_completion_tokens: 4000}`."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        faults = []
        if (self.name is None) == (self.path is None):
            faults.append("Give either name, for a model on the hub or at an endpoint, or path, for a folder.")
        elif self.path and self.endpoint:
            faults.append("An endpoint knows its models by name. Give name in place of path.")
        if self.revision and (self.endpoint or self.path):
            faults.append("Only a model from the hub has a revision. Remove it.")
        if not self.endpoint and (self.key_variable or self.options):
            faults.append("key_variable and options are for an endpoint. Add endpoint, or remove them.")
        if self.endpoint and self.precision:
            faults.append("precision is for a model on this machine. Remove it.")
        if self.spending_cap is not None and None in (self.prompt_price, self.reply_price):
            faults.append("spending_cap needs prompt_price and reply_price, each for a million tokens. Add them.")
        if self.spending_cap is not None and self.reply_limit(1) is None:
            faults.append("spending_cap needs a limit on replies. Add max_completion_tokens to options.")
        if not self.endpoint and find_spec("transformers") is None:
            faults.append(f"The model runs on this machine, so {missing_extra('transformers', 'language')}")
        if faults:
            raise ValueError("\n".join(faults))
        return self

    @property
    def label(self) -> str:
        return f"{super().label} at {self.host}" if self.endpoint else super().label

    @property
    def host(self) -> str | None:
        return urlsplit(self.endpoint).hostname if self.endpoint else None

    @property
    def remote(self) -> bool:
        """Whether prompts leave this machine."""
        return is_remote(self.host)

    def reply_limit(self, max_tokens: int) -> int | None:
        """The most tokens in a reply to a prompt that asks for so many, once the options have had their say."""
        fields = {"max_tokens": max_tokens, **self.options}
        return max((limit for key in _REPLY_LIMITS if isinstance(limit := fields.get(key), int)), default=None)


def is_remote(host: str | None) -> bool:
    """No name is looked up, since the answer could change."""
    try:
        return host not in (None, "localhost") and not ip_address(str(host)).is_loopback
    except ValueError:
        return True


def is_approved(host: str | None, approved: Collection[str]) -> bool:
    return host in {each.lower().strip("[]") for each in approved}


def refuse_unapproved(model: LanguageModel, restricted: bool, approved: Collection[str]) -> None:
    """Raise ValueError if restricted data would go to a host that the pipeline does not name."""
    if restricted and model.remote and not is_approved(model.host, approved):
        raise ValueError(
            f"The data is restricted, and would leave this machine for {model.host}. If your data use agreement "
            f"allows that, add {model.host} to approved_endpoints, a list of host names. Otherwise use a local model."
        )
