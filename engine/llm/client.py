"""Sends one request to a model, with retries and back-off.

The client also tells the failures that are one request's own from those that would fail the whole
run, and cuts API keys out of everything that a server sends back.
"""

import asyncio
import json
import os
import random
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from math import ceil
from typing import Any, NamedTuple

import openai

from rejudge.db.errors import RejudgeError
from rejudge.engine.llm.adapter import Adapter, Refusal
from rejudge.engine.llm.endpoints import NO_KEY, OPENAI, Endpoint
from rejudge.engine.llm.requests import Prices, Reply, Request, RequestFailed, read_reply
from rejudge.engine.support.text import replace_surrogates

FIRST_WAIT = 0.5
"""Seconds before the first retry. Each later one waits twice as long."""
_MAX_WAIT = 120
_MAX_ADAPTATIONS = 12
_REQUESTS_PER_POOL = 22
"""A pool looks through all its connections for every request, so small ones are cheaper."""

MAX_ERROR_LENGTH = 500
_TRANSIENT_STATUSES = (200, 408, 409, 429)
_OUT_OF_CREDIT = ("insufficient_quota", "billing_not_active")


class TransientError(Exception):
    """A failure that may be over soon, so the request is worth sending again."""

    def __init__(
        self, cause: str, *, retry_after: float | None = None, is_rate_limit: bool = False
    ) -> None:
        super().__init__(cause)
        self.retry_after = retry_after
        self.is_rate_limit = is_rate_limit


class _Response(NamedTuple):
    status: int
    data: Any
    retry_after: float | None = None


class _ServerError(NamedTuple):
    status: int
    message: str
    parameter: str | None
    is_out_of_credit: bool


class Client:
    """The connections to one model's endpoints, which take turns."""

    def __init__(
        self,
        endpoints: list[Endpoint],
        adapter: Adapter,
        *,
        prices: Prices | None,
        retries: int,
        concurrency: int,
    ) -> None:
        self.endpoint = endpoints[0]
        self.adapter = adapter
        self.is_stopping = False
        self.on_retry: Callable[[str], None] = lambda cause: None
        self._prices = prices
        self._retries = retries
        self._paused_until = 0.0
        self._has_answered = False

        self._secrets: list[str] = []
        for endpoint in endpoints:
            self._secrets += endpoint.secrets

        pools_per_endpoint = ceil(concurrency / _REQUESTS_PER_POOL / len(endpoints))
        self._connections = [_connect(endpoint) for endpoint in endpoints * pools_per_endpoint]
        self._rotation = cycle(self._connections)

    @property
    def api(self) -> openai.AsyncOpenAI:
        """The connection to the first endpoint."""
        return self._connections[0]

    async def close(self) -> None:
        for connection in self._connections:
            await connection.close()

    def scrub(self, text: str, *, is_error: bool = True) -> str:
        """Cut the keys out of a server's text, which must happen before it is shown or stored.

        Servers quote the key in their errors.
        """
        for secret in self._secrets:
            # A dummy key such as "anything" may well be a word of an answer.
            if is_error or not secret.isalpha():
                text = text.replace(secret, "[key]")
        return text

    def read_body(self, text: str, *, is_error: bool = False) -> Any:
        """Parse a response's body, with the keys cut out."""
        return parse_body(self.scrub(text, is_error=is_error))

    async def send(self, request: Request) -> Reply:
        """Send a request until it gets a reply. Raise `RequestFailed` if it fails for good."""
        retries = 0
        adaptations = 0
        while True:
            pause = self._paused_until - time.monotonic()
            if pause > 0:
                await asyncio.sleep(pause)
            if self.is_stopping:
                raise asyncio.CancelledError

            try:
                reply = await self._attempt(request)
            except TransientError as error:
                await self._back_off(error, retries)
                retries += 1
                continue
            if reply:
                return reply

            adaptations += 1
            if adaptations > _MAX_ADAPTATIONS:
                raise RequestFailed("the model refuses every form of the request", fatal=True)

    async def _back_off(self, error: TransientError, retries: int) -> None:
        """Wait before another try, or raise `RequestFailed` if there is to be none."""
        wait = error.retry_after
        if wait is None:
            wait = FIRST_WAIT * 2**retries * random.uniform(0.75, 1)
        # This comparison is also false if a server asks for a wait of NaN.
        is_bearable = wait <= _MAX_WAIT
        if retries >= self._retries or not is_bearable:
            is_locked_out = (error.retry_after or 0) > _MAX_WAIT
            raise RequestFailed(str(error), fatal=is_locked_out) from None

        if error.is_rate_limit:
            # The limit holds for every request, so they all pause.
            pause = min(wait, error.retry_after or FIRST_WAIT)
            self._paused_until = max(self._paused_until, time.monotonic() + pause)
        self.on_retry(str(error))
        await asyncio.sleep(wait)

    async def _attempt(self, request: Request) -> Reply | None:
        """Send a request once. Return None if it was adapted to the model, and should go again."""
        body = self.adapter.apply(request.body)
        if "openrouter.ai" in self.endpoint.address:
            # Otherwise OpenRouter drops the parameters that a provider lacks, logprobs included.
            body = {"provider": {"require_parameters": True}, **body}

        started = time.monotonic()
        response = await self._post(request.path, body)
        seconds = round(time.monotonic() - started, 3)
        reply = read_reply(response.data, request, sent=body, prices=self._prices, seconds=seconds)
        if reply is None:
            self._adapt_or_raise(body, response)
        return reply

    async def _post(self, path: str, body: dict[str, Any]) -> _Response:
        connection = next(self._rotation)
        try:
            # Posting the body as it is skips the library's checks and models, which take most of
            # its time.
            text = await connection.post(path, body=body, cast_to=str)
            response = _Response(200, self.read_body(text))
        except openai.APIStatusError as error:
            data = self.read_body(error.response.text, is_error=True)
            response = _Response(error.status_code, data, _retry_after(error.response.headers))
        except openai.APIConnectionError as error:
            cause = self.scrub(f"cannot reach {self.endpoint.address} ({error.__cause__ or error})")
            if self._has_answered or isinstance(error, openai.APITimeoutError):
                raise TransientError(cause) from None
            raise RequestFailed(
                f"{cause}. Check that the server is running, and --base-url", fatal=True
            ) from None
        self._has_answered = True
        return response

    def _adapt_or_raise(self, body: dict[str, Any], response: _Response) -> None:
        """Handle a response that has no completion. Return only if the request was adapted."""
        error = _read_error(response)
        may_adapt = error.status in (400, 403, 422) and not error.is_out_of_credit
        if may_adapt and self.adapter.adapt(Refusal(body, error.message, error.parameter)):
            return

        cause = f"HTTP {error.status} from {self.endpoint.address}: {error.message}".rstrip(".")
        hint = self._hint_if_fatal(error, body["model"])
        if hint:
            raise RequestFailed(f"{cause}. {hint}", fatal=True)
        if error.status in _TRANSIENT_STATUSES or error.status >= 500:
            is_rate_limit = error.status == 429
            raise TransientError(
                cause, retry_after=response.retry_after, is_rate_limit=is_rate_limit
            )
        raise RequestFailed(cause)

    def _hint_if_fatal(self, error: _ServerError, model: str) -> str | None:
        """Say what to do about an error that every request would get. Return None for any other."""
        if error.is_out_of_credit:
            return "The account is out of credit; add some"
        if error.status in (400, 403) and "logprobs" in error.message:
            return "This model gives no logprobs: use `--judge reasons`, or another --judge-model"
        if error.status == 401 and self.endpoint.key_withheld:
            return (
                "The YAML names this address, so your key was not sent. "
                "To send one, add --api-key-env NAME"
            )
        if error.status == 401:
            return "Check OPENAI_API_KEY, or name another variable with --api-key-env"
        if error.status == 404:
            return (
                "Check that the URL ends in /v1. "
                f"If {model} is retired, pick another (--judge-model)"
            )
        return None


def parse_body(text: str) -> Any:
    """Parse JSON into values that the store can hold. Text that is not JSON is returned as is."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    may_have_surrogates = "\\ud" in text.lower()
    return replace_surrogates(data) if may_have_surrogates else data


def _read_error(response: _Response) -> _ServerError:
    details = response.data
    if isinstance(details, dict):
        details = details.get("error", details)
    if not isinstance(details, dict):
        details = {"message": details}

    status = response.status
    code = details.get("code")
    if status == 200 and isinstance(code, int):
        # OpenRouter's errors come inside a success.
        status = code
    names_credit = details.get("type") in _OUT_OF_CREDIT or code in _OUT_OF_CREDIT
    return _ServerError(
        status=status,
        message=str(details.get("message") or response.data)[:MAX_ERROR_LENGTH],
        parameter=details.get("param"),
        is_out_of_credit=status == 402 or names_credit,
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds for which a server asks to be left alone, if it says."""
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        return float(headers["retry-after"])
    except (KeyError, ValueError):
        return None


def _connect(endpoint: Endpoint) -> openai.AsyncOpenAI:
    if endpoint.address == OPENAI and endpoint.arguments["api_key"] == NO_KEY:
        raise RejudgeError(
            "There is no API key. Set OPENAI_API_KEY, or name another server with --base-url."
        )
    is_azure = "azure_endpoint" in endpoint.arguments
    client_class = openai.AsyncAzureOpenAI if is_azure else openai.AsyncOpenAI
    with _openai_variables_hidden():
        connection: openai.AsyncOpenAI = client_class(**endpoint.arguments, max_retries=0)
    return connection


@contextmanager
def _openai_variables_hidden() -> Iterator[None]:
    """Hide the environment's key, organisation and headers, which the library sends anywhere."""
    names = [name for name in os.environ if name.startswith(("OPENAI_", "AZURE_OPENAI_"))]
    hidden = {name: os.environ.pop(name) for name in names}
    try:
        yield
    finally:
        os.environ.update(hidden)
