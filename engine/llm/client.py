"""The model client: retries, back-off, and telling one pair's trouble from the whole run's."""

import asyncio
import json
import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from math import ceil
from typing import Any

import openai

from rejudge.db.errors import RejudgeError
from rejudge.engine.llm.adapter import Adapter
from rejudge.engine.llm.endpoints import NO_KEY, OPENAI, Endpoint
from rejudge.engine.llm.requests import Prices, Reply, Request, RequestFailed, read_reply
from rejudge.engine.support.text import replace_surrogates

FIRST_WAIT = 0.5
_LONGEST_WAIT = 120
_PER_POOL = 22
_MOST_CHANGES = 12


@contextmanager
def _without_variables() -> Iterator[None]:
    """The client would add the environment's key, organisation and headers to requests for any address."""
    hidden = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if name.startswith(("OPENAI_", "AZURE_OPENAI_"))
    }
    try:
        yield
    finally:
        os.environ.update(hidden)


def _connect(endpoint: Endpoint) -> openai.AsyncOpenAI:
    if endpoint.address == OPENAI and endpoint.arguments["api_key"] == NO_KEY:
        raise RejudgeError(
            "There is no API key. Set OPENAI_API_KEY, or name another server with --base-url."
        )
    kind = openai.AsyncAzureOpenAI if "azure_endpoint" in endpoint.arguments else openai.AsyncOpenAI
    with _without_variables():
        client: openai.AsyncOpenAI = kind(**endpoint.arguments, max_retries=0)
    return client


class TransientError(Exception):
    """Trouble that may be over soon."""

    def __init__(self, cause: str, wait: float | None = None, *, for_all: bool = False) -> None:
        super().__init__(cause)
        self.wait, self.for_all = wait, for_all


def _retry_after(headers: Any) -> float | None:
    try:
        return (
            float(headers["retry-after-ms"]) / 1000
            if "retry-after-ms" in headers
            else float(headers["retry-after"])
        )
    except (KeyError, ValueError):
        return None


class Client:
    def __init__(
        self,
        endpoints: list[Endpoint],
        adapter: Adapter,
        prices: Prices | None,
        retries: int,
        concurrency: int,
    ) -> None:
        self.endpoint, self.adapter = endpoints[0], adapter
        self._prices, self._retries = prices, retries
        self._secrets = [secret for endpoint in endpoints for secret in endpoint.secrets]
        # A pool looks through all its connections for every request, so several small ones cost less than one.
        self.connections = [
            _connect(one)
            for _ in range(ceil(concurrency / _PER_POOL / len(endpoints)))
            for one in endpoints
        ]
        self._turns = cycle(self.connections)
        self._quiet_until = 0.0
        self._has_answered = False
        self.is_stopping = False
        self.on_wait: Callable[[str], None] = lambda cause: None

    async def close(self) -> None:
        for connection in self.connections:
            await connection.close()

    def scrub(self, text: str, *, is_error: bool = True) -> str:
        """Servers quote the key in their errors. Nothing from one is shown or stored before it has been here."""
        for secret in self._secrets:
            if (
                is_error or not secret.isalpha()
            ):  # A dummy key such as "anything" may well be a word of an answer.
                text = text.replace(secret, "[key]")
        return text

    def decode(self, text: str, *, is_error: bool = False) -> Any:
        try:
            data = json.loads(text := self.scrub(text, is_error=is_error))
        except (ValueError, RecursionError):
            return text
        return replace_surrogates(data) if "\\ud" in text.lower() else data

    async def send(self, request: Request) -> Reply:
        """Raises `Unusable` if this request fails for good."""
        waits = changes = 0
        while True:
            if (pause := self._quiet_until - time.monotonic()) > 0:
                await asyncio.sleep(pause)
            if self.is_stopping:
                raise asyncio.CancelledError
            try:
                if reply := await self._attempt(request):
                    return reply
                if (changes := changes + 1) > _MOST_CHANGES:
                    raise RequestFailed("the model refuses every form of the request", fatal=True)
            except TransientError as trouble:
                wait = (
                    FIRST_WAIT * 2**waits * random.uniform(0.75, 1)
                    if trouble.wait is None
                    else trouble.wait
                )
                if (waits := waits + 1) > self._retries or not wait <= _LONGEST_WAIT:
                    raise RequestFailed(
                        str(trouble), fatal=(trouble.wait or 0) > _LONGEST_WAIT
                    ) from None
                if trouble.for_all:
                    self._quiet_until = max(
                        self._quiet_until, time.monotonic() + min(wait, trouble.wait or FIRST_WAIT)
                    )
                self.on_wait(str(trouble))
                await asyncio.sleep(wait)

    async def _attempt(self, request: Request) -> Reply | None:
        """None if the request was changed to suit the model, and should be sent again."""
        sent, started = self.adapter.apply(request.body), time.monotonic()
        if (
            "openrouter.ai" in self.endpoint.address
        ):  # It would drop what a provider lacks, logprobs included.
            sent = {"provider": {"require_parameters": True}, **sent}
        try:
            # Posting the body as it is skips the client's checks and models, which take most of its time.
            data = self.decode(await next(self._turns).post(request.path, body=sent, cast_to=str))
            status, headers = 200, {}
        except openai.APIStatusError as error:
            data, status, headers = (
                self.decode(error.response.text, is_error=True),
                error.status_code,
                dict(error.response.headers),
            )
        except openai.APIConnectionError as error:
            cause = self.scrub(f"cannot reach {self.endpoint.address} ({error.__cause__ or error})")
            if self._has_answered or isinstance(error, openai.APITimeoutError):
                raise TransientError(cause) from None
            raise RequestFailed(
                f"{cause}. Check that the server is running, and --base-url", fatal=True
            ) from None
        self._has_answered = True
        if reply := read_reply(
            data, request, sent, self._prices, round(time.monotonic() - started, 3)
        ):
            return reply
        self._refused(sent, status, data, _retry_after(headers))
        return None

    def _refused(self, sent: dict[str, Any], status: int, data: Any, wait: float | None) -> None:
        """Returns only if the request can be changed to suit."""
        error = data.get("error", data) if isinstance(data, dict) else data
        error = error if isinstance(error, dict) else {"message": error}
        if status == 200 and isinstance(
            error.get("code"), int
        ):  # OpenRouter's errors come inside a success.
            status = error["code"]
        message, kinds = (
            str(error.get("message") or data)[:500],
            (error.get("type"), error.get("code")),
        )
        cause = f"HTTP {status} from {self.endpoint.address}: {message}".rstrip(".")
        hint = None
        if status == 402 or "insufficient_quota" in kinds or "billing_not_active" in kinds:
            hint = "The account is out of credit; add some"
        elif status in (400, 403, 422) and self.adapter.adapt(sent, message, error.get("param")):
            return
        elif status in (400, 403) and "logprobs" in message:
            hint = "This model gives no logprobs: use `--judge reasons`, or another --judge-model"
        elif status == 401 and self.endpoint.key_withheld:
            hint = "The YAML names this address, so your key was not sent. To send one, add --api-key-env NAME"
        elif status == 401:
            hint = "Check OPENAI_API_KEY, or name another variable with --api-key-env"
        elif status == 404:
            hint = f"Check that the URL ends in /v1. If {sent['model']} is retired, pick another (--judge-model)"
        elif status in (200, 408, 409, 429) or status >= 500:
            raise TransientError(cause, wait, for_all=status == 429)
        raise RequestFailed(f"{cause}. {hint}" if hint else cause, fatal=hint is not None)
