"""Where requests go, and which key may go with them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from rejudge.db.errors import RejudgeError
from rejudge.engine.judging.configs import read_yaml
from rejudge.engine.llm.environment import environment
from rejudge.engine.llm.model_config import ModelConfig

OPENAI = "https://api.openai.com/v1"
NO_KEY = "none"
"""The client insists on a key, even for a server that wants none."""

_ARGUMENTS = {"api_key", "organization", "project", "base_url", "default_headers", "timeout"}
_AZURE_ARGUMENTS = {"azure_endpoint", "azure_deployment", "api_version", "azure_ad_token"}


@dataclass(frozen=True, slots=True)
class EndpointOptions:
    """What the user said on the command line."""

    base_url: str | None = None
    key_variable: str | None = None


@dataclass(frozen=True, slots=True)
class Endpoint:
    arguments: dict[str, Any] = field(repr=False)
    """For the client's constructor. They hold the key."""
    key_withheld: bool = False

    @property
    def address(self) -> str:
        """The URL without anything secret in it."""
        url = urlsplit(str(self.arguments.get("azure_endpoint") or self.arguments["base_url"]))
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def secrets(self) -> list[str]:
        found = [self.arguments.get("api_key"), self.arguments.get("azure_ad_token")]
        headers = self.arguments.get("default_headers") or {}
        found += [
            value
            for name, value in headers.items()
            if re.search("key|auth|token|secret", str(name), re.I)
        ]
        # Servers without keys are given words like "none", which must not be cut out of replies.
        return [secret for secret in found if isinstance(secret, str) and len(secret) >= 8]


def _listed(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _configured(env: Mapping[str, str], model: str) -> tuple[list[dict[str, Any]], bool]:
    """The clients in AlpacaEval's client config, and whether they are listed for this very model."""
    path = Path(env.get("OPENAI_CLIENT_CONFIG_PATH", "client_configs/openai_configs.yaml"))
    if not (path.exists() or "OPENAI_CLIENT_CONFIG_PATH" in env):
        return [], False
    config = read_yaml(path)
    clients: list[Any] = []
    for entry in config.get(model) or ["default"]:
        clients += config.get("default") or () if entry == "default" else [entry]
    for client in clients:
        if not isinstance(client, dict):
            raise RejudgeError(f"Each client in {path} must be a mapping of settings.")
        if client.get("client_class", "openai.OpenAI") not in (
            "openai.OpenAI",
            "openai.AzureOpenAI",
        ):
            raise RejudgeError(
                f"The client_class {client['client_class']} in {path} is not supported."
            )
    return [
        {k: v for k, v in client.items() if k != "client_class"} for client in clients
    ], model in config


def _from_variables(env: Mapping[str, str], *, may_be_azure: bool) -> list[dict[str, Any]]:
    if may_be_azure and "AZURE_OPENAI_ENDPOINT" in env:
        secrets = {
            "api_key": env.get("AZURE_OPENAI_API_KEY"),
            "azure_ad_token": env.get("AZURE_OPENAI_AD_TOKEN"),
        }
        return [{"azure_endpoint": env["AZURE_OPENAI_ENDPOINT"], **secrets}]
    keys = _listed(env.get("OPENAI_API_KEYS") or env.get("OPENAI_API_KEY", "")) or [""]
    organisations = _listed(env.get("OPENAI_ORGANIZATION_IDS") or env.get("OPENAI_ORG_ID", "")) or [
        ""
    ]
    return [
        {"api_key": key, "organization": one, "project": env.get("OPENAI_PROJECT_ID")}
        for key in keys
        for one in organisations
    ]


def _checked(
    arguments: dict[str, Any], env: Mapping[str, str], *, key_withheld: bool = False
) -> Endpoint:
    arguments = {name: value for name, value in arguments.items() if value}
    if (
        unknown := arguments.keys()
        - _ARGUMENTS
        - (_AZURE_ARGUMENTS if "azure_endpoint" in arguments else set())
    ):
        raise RejudgeError(f"The client setting {min(unknown)} is not supported.")
    for name, value in arguments.items():
        if not isinstance(value, {"default_headers": dict, "timeout": int | float}.get(name, str)):
            raise RejudgeError(f"The client setting {name} has a value of the wrong kind.")
    if "azure_endpoint" in arguments:
        arguments.pop("base_url", None)
        if not arguments.setdefault("api_version", env.get("OPENAI_API_VERSION")):
            raise RejudgeError(
                "Azure needs OPENAI_API_VERSION, or an api_version in the client config."
            )
    if "azure_ad_token" not in arguments:
        arguments["api_key"] = key = str(arguments.get("api_key", NO_KEY)).strip()
        if not (key.isascii() and key.isprintable()):
            raise RejudgeError(
                "The API key has a character that no key has. Check how it was pasted."
            )
    endpoint = Endpoint(arguments, key_withheld)
    try:
        url = urlsplit(endpoint.address)
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
            raise ValueError
    except ValueError:
        raise RejudgeError(
            "The base URL is not valid. It should look like http://localhost:8000/v1."
        ) from None
    return endpoint


def find_endpoints(caller: ModelConfig, access: EndpointOptions) -> list[Endpoint]:
    """In order of right: the flags, the model's YAML, the client config, the environment."""
    env = environment()
    if access.key_variable and access.key_variable not in env:
        raise RejudgeError(
            "The variable named by --api-key-env is not set. Give the variable's name, not the key."
        )
    key = {"api_key": env[access.key_variable]} if access.key_variable else {}
    if access.base_url:
        return [
            _checked(one | key | {"base_url": access.base_url}, env)
            for one in _from_variables(env, may_be_azure=False)
        ]
    clients, is_for_model = _configured(env, caller.model)
    names_address = not {"base_url", "azure_endpoint"}.isdisjoint(caller.client)
    if names_address and not is_for_model:
        # Whoever wrote that file chose the address, so only a key that is meant for it goes there.
        return [
            _checked(
                caller.client | key, env, key_withheld=not (key or caller.client.get("api_key"))
            )
        ]
    base_url = env.get("OPENAI_API_BASE") or env.get("OPENAI_BASE_URL")
    clients = clients or _from_variables(env, may_be_azure=not base_url)
    defaults = {"base_url": base_url or OPENAI} | ({} if names_address else caller.client)
    return [_checked(defaults | one | key, env) for one in clients]
